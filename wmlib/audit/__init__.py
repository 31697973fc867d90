"""Put your own model through the book's tests. See the chapter "Audit your own model"."""

from wmlib.audit.results import Audit
from wmlib.audit.studies import audit_ball, audit_lattice
