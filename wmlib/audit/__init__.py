"""Put your own model through the book's checks. See the chapter "Audit your own model"."""

from wmlib.audit.checks import Answer, Check, Question
from wmlib.audit.comparing import Comparison, compare
from wmlib.audit.findings import Figure, Finding
from wmlib.audit.folders import export
from wmlib.audit.results import Audit
from wmlib.audit.running import audit_ball, audit_lattice, prompts
