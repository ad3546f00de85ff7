from lenient_core.parsing.tokens import OBSERVATION as OBSERVATION
from lenient_core.parsing.tokens import RESULTS as RESULTS
