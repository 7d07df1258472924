"""CPU time, for the scripts in this folder."""

import resource


def cpu_seconds():
    """Used so far by this process, and by the children that have ended and were waited for."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
