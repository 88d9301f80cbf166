"""A home with something on every page of the dashboard. Its ids and titles are as awkward as users make them."""

from dataclasses import replace

from r4_collab import experiments
from r4_collab.bodies import ForUser, PostedEvent
from r4_collab.builds import current_manifest, publish
from r4_collab.events import to_table
from r4_collab.model import Event
from r4_collab.rules import Rule, rule_file
from r4_collab.service import Service
from r4_collab.upkeep.schedule import Attempt, note_attempt
from r4_common.settings import Settings
from support.shop import PHONE_EVENTS, built

TOKEN = "secret"
ODD_USER, ODD_ITEM = "../<b>ü&user=#1", "a/b?<i>" + "x" * 150
ODD_TITLE = "<script>alert(1)</script> שלום {{ 7 * 7 }}"


def settings_in(home):
    return Settings.from_environment({"R4_HOME": str(home), "R4_TOKEN": TOKEN, "R4_COLLAB_FRONT_KEY": "public"})


def stocked(home):
    """The blend has lost, the build after it has failed, and only one arm of the experiment gets clicks."""
    built(PHONE_EVENTS, home, primary="purchase", models=("llr", "vav"), encode=False)
    service = Service(settings := settings_in(home))
    manifest = replace(current_manifest(settings), judged={"blend": 0.21, "llr": 0.25, "als": 0.1}, judged_visits=200)
    publish(settings, manifest)
    note_attempt(settings, Attempt(manifest.built_at, 1, 2, "The disk is full: <here>.", manifest.name))
    titles = {"ipad": "The iPad", "iphone": "The iPhone", ODD_ITEM: ODD_TITLE}
    service.items.describe((item, 1, {"Title": title, "tags": ["<u>", "\ud800"]}) for item, title in titles.items())
    service.users.describe([(ODD_USER, 1, {"<k>": "<v>"})])
    service.events.append(
        to_table([Event(ODD_USER, "purchase", "ipad", 5), *[Event(ODD_USER, "<a>", ODD_ITEM, 9)] * 2])
    )
    rule_file(settings).put("tried", Rule(name="tried", kind="bury", items=[ODD_ITEM], on_trial=True))
    arms = [experiments.Arm(name="usual"), experiments.Arm(name="other", rules=["tried"])]
    experiments.start(settings, experiments.Experiment(name="first", salt="a", arms=arms))
    answers = {f"visitor{n}": service.recommend(ForUser(user=f"visitor{n}", n=1)) for n in range(80)}
    clicking = {user: answer for user, answer in answers.items() if answer.experiments["first"] == "other"}
    service.add_events([PostedEvent(user=user, item=answer.results[0].item) for user, answer in clicking.items()])
    service.flush()
    return settings, len(clicking)
