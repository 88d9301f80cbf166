"""Model-written article pages."""

from itertools import count

_numbers = count(1)


def sentence(subject):
    """A paragraph of prose that no other call returns."""
    return (
        f"The {subject} was the subject of meeting number {next(_numbers)}, and those who came stayed late,"
        " because nobody could agree on what should be done about it before the winter."
    )


def prose(number=4, subject="harbour"):
    return [sentence(subject) for _ in range(number)]


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def page(content, before="", after="", head="", title="The harbour reopens", box='div class="c7"'):
    """`content` under a headline, between a menu and a footer. Its box has no telling name unless one is given."""
    menu = "".join(f'<li><a href="/{name}">{name.title()}</a></li>' for name in ("news", "sport", "weather"))
    return (
        f'<!doctype html><html><head><title>{title} | The Paper</title>{head}</head><body><ul class="c1">{menu}</ul>'
        f"{before}<div><h1>{title}</h1><{box}>{content}</{box.split()[0]}></div>{after}"
        "<footer><p>The Paper is published every weekday, and has been since the ferry first ran.</p></footer>"
        "</body></html>"
    )
