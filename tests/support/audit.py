"""axe-core over the page in a tab."""

from itertools import product

from support.services import SERVICES, missing

AXE = SERVICES / "node/lib/node_modules/axe-core/axe.min.js"
# Only colours differ in the dark.
RULES = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}
EVERY_VIEW = tuple(product((1400, 360), RULES))


class Audit:
    def __init__(self, tab):
        if not AXE.exists():
            missing("axe-core")
        tab.add_init_script(path=AXE)
        self.tab, self.found = tab, {}

    def check(self, name, views=EVERY_VIEW):
        self.tab.wait_for_load_state()
        for width, scheme in views:
            self.tab.set_viewport_size({"width": width, "height": 800})
            self.tab.emulate_media(color_scheme=scheme)
            # Left to itself, axe would fetch the player's files.
            options = RULES[scheme] | {"preload": False, "resultTypes": ["violations"]}
            for violation in self.tab.evaluate("async (options) => (await axe.run(options)).violations", options):
                if violation["impact"] in ("serious", "critical"):
                    for node in violation["nodes"]:
                        fault = f"{violation['id']}: {node['html'][:200]}"
                        self.found.setdefault(fault, []).append(f"{name}, {width} px, {scheme}")
