"""Reading `sess needs` while a real client's screen, hooks and transcript catch up with each other."""

from tests.support.waiting import wait_for


def only_need(repo, *flags):
    """The one need, once two readings agree on its key. The key changes when the transcript gets the call."""
    readings = [[]]

    def has_settled():
        readings.append(repo.sess("needs", "--json", *flags).json)
        before, now = ([need["enrich_key"] for need in needs] for needs in readings[-2:])
        return len(now) == 1 and now == before

    wait_for(has_settled, "one steady need", explain=lambda: readings[-1])
    return readings[-1][0]
