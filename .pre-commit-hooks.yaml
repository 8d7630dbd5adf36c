- id: sess-lint
  name: sess lint
  description: Check cards, carries and handovers
  entry: sess lint
  language: python
  files: (?i)(^|/)(SESSION-STATE(/[^/]+)?|HANDOVER|HANDOFF|(BUG|DEBT|GAP)-[^/]+|README)\.md$
  require_serial: true
