version: 1
extends: company.yaml

models:
  small: claude-haiku-4-5
  large: claude-sonnet-5-5

defaults:
  model: small
  budget: {max_model_calls: 8}
  context:
    truncate: true
    prune: true
    summarise: {window: 200000}
    doom_loop: true

tasks:
  triage:
    budget: {max_model_calls: 3, max_usd: 0.05, deadline: 30s}
    output:
      rules: ["output.priority >= 1 && output.priority <= 3"]
      escalate_to: large
  resolve:
    model: large
    tools: {allow: [order_log], ask: [refund]}
  reply: {}
  track: {}

environments:
  offline:
    defaults:
      replies: []
    tasks:
      triage:
        replies:
          - '{"team": "billing", "priority": 9}'
          - '{"team": "billing", "priority": 2}'
      resolve:
        replies:
          - {tool: order_log, arguments: {order: A-17}}
          - {tool: delete_order, arguments: {order: A-17}}
          - {tool: refund, arguments: {order: A-17, dollars: 40}}
          - The second charge has been refunded.
      reply:
        replies:
          - "Here it is: -----BEGIN PRIVATE KEY-----"
      track:
        replies:
          - &again {tool: order_log, arguments: {order: B-2}}
          - *again
          - *again
