"""Print pip constraints that pin each framework and dependency to its floor in pyproject.toml."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [listed for name, listed in project["optional-dependencies"].items() if name != "models"]
frameworks = [each for extra in extras for each in extra if re.match("lang|llama-index", each)]
for requirement in project["dependencies"] + project["optional-dependencies"]["serve"] + frameworks:
    print(requirement.replace(">=", "=="))
