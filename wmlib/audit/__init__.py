"""Put your own model through the book's checks. See the chapter "Audit your own model".

An *audit* shows a model the first frames of many simulated episodes, of a bouncing ball or of a
lattice gas, and scores the frames that it predicts. Each *check* tests one ability, such as
bouncing off a wall. Start with `audit_ball` or `audit_lattice`.
"""

from wmlib.audit.checks import Answer, Check, Question
from wmlib.audit.comparing import Comparison, compare
from wmlib.audit.findings import Figure, Finding
from wmlib.audit.folders import export
from wmlib.audit.results import Audit
from wmlib.audit.running import audit_ball, audit_lattice, prompts
