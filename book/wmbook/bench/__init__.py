"""`wmlib bench`: every feature timed beside a plain baseline, in the same run."""
