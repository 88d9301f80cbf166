"""Stock phrases that sites put in, around or in place of an article."""

import re

_LONGEST_BOILERPLATE = 300


def _any_of(*phrases: str, around: str = "{}") -> re.Pattern[str]:
    """For text in lower case."""
    return re.compile(around.format(f"(?:{'|'.join(phrases)})"))


_LABEL = _any_of(
    "ad|advert|advertisements?|sponsored|anzeige|werbung|publicidade?|publicité|pubblicità|reklama?|реклама|广告|広告|광고",
    "(story|article) continues.{0,30}|(scroll to )?continue (reading|with).{0,30}|loading",
    "share( this.{0,12})?|comments?|related( [a-z]+)?|read more|don.t miss|tags",
    around=r"\W*{}\W*",
)
_POINTER = _any_of(
    "related|read (more|also|next)|also read|see (also|more)|more:|watch:|don.t miss|recommended",
    "lesen sie|mehr zum|(à )?lire aussi|lee también|leia (também|mais)|leggi anche|читайте|czytaj|baca juga",
    "相关|延伸阅读|推荐阅读|関連",
    around=r"\W*{}",
)
_APPEAL = _any_of(
    r"(sign up|subscribe) (for|to|here|now|today)\b.{0,80}(newsletter|inbox|e-?mail|channel)",
    r"^\W*follow .{0,50} on (twitter|x|facebook|instagram|telegram)\b",
    r"^\W*click here\b|^(like|liked|enjoyed) (this|the) (story|article|post)\?",
    r"all rights reserved|^\W*(copyright )?©",
    r"^\W*(责任编辑|责编|编辑|免责声明|版权声明) ?[:：]|未经.{0,12}(授权|许可).{0,8}转载",
)
_CONSENT = _any_of(
    r"\b(we|(web)?site|partners)\b.{0,40}\b(uses?|store|set)\b.{0,30}cookies",
    r"(accept|allow(?! the )|reject|consent to|agree to)\b.{0,25}cookies|cookie (settings|policy|preferences)",
    r"(verwende[nt]|nutz(en|t)|utilis(e|ons)|utiliza(mos)?|usa(mos)?|utilizz(a|iamo)|gebruik(en|t))\b.{0,30}cookie",
    r"использу\w+.{0,20}cookie|使用.{0,6}cookie|cookie.{0,6}使用",
)
_SCRIPTS_NEEDED = _any_of(
    r"(please|must|need to|have to) (enable|turn on|activate|allow) javascript|(enable|turn on) javascript (and|to|in)",
    r"javascript (is|must be|seems to be|appears to be) (currently )?(required|disabled|enabled|not|turned off)",
    r"(site|page|app|application) (requires|needs) javascript|without javascript enabled",
    r"browser.{0,30}support javascript",
    r"javascript.{0,30}aktivier|(aktivieren|activez|activer|activa|habilit[ae]|attiva|включите)\b.{0,20}javascript",
    r"(启用|开启|打开).{0,8}javascript|javascript.{0,8}有効",
)
_REFUSAL = _any_of(
    r"(verify(ing)?|confirm|prove) (that )?you( are|.re) (a )?(human|not a robot)",
    r"are you a robot|checking your browser",
    r"^access (to this page has been )?denied|you don.t have permission to access|you have been blocked",
    r"^(error )?(40[134]|429|50[023])\b.{0,3}(forbidden|not found|unauthorized|error|too many|bad gateway|service|$)",
    r"^page not found|(disable|turn off) (your|any) ad ?blocker",
)


def is_boilerplate(text: str, length: int, linked: int) -> bool:
    if length > _LONGEST_BOILERPLATE:
        return False
    text = text.lower()
    return bool(_LABEL.fullmatch(text) or (linked > 0.3 * length and _POINTER.match(text)) or _APPEAL.search(text))


def browser_notice(text: str) -> str:
    """The kind of notice about cookies or scripts that this is, if any."""
    text = text.lower()
    if "javascript" in text and _SCRIPTS_NEEDED.search(text):
        return "page needs JavaScript"
    return "consent notice" if "cookie" in text and _CONSENT.search(text) else ""


def notice(text: str) -> str:
    return browser_notice(text) or ("access refused" if _REFUSAL.search(text.lower()) else "")
