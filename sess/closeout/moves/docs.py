"""The doc moves. Their rules are in `sess.closeout.docs`."""

from sess.closeout.docs.findings import doc_findings
from sess.closeout.moves import Move
from sess.closeout.plan import Facts, Plan


def propose(facts: Facts, plan: Plan) -> list[Move]:
    changed = [file.path for file in facts.offered if file.owner == "mine"]
    report = doc_findings(facts.situation, changed, plan.moves, facts.backlog)
    plan.docs_checked = report.checked
    plan.reading_list = tuple(report.reading_list)
    return report.moves
