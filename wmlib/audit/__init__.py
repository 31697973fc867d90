"""Put your own model through the book's checks. See the chapter "Audit your own model"."""

from wmlib.audit.comparing import compare
from wmlib.audit.folders import export
from wmlib.audit.results import Audit, Finding
from wmlib.audit.running import audit_ball, audit_lattice
