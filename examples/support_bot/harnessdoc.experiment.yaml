name: cheaper-triage
call: support_bot.triage:choose_queue
cases: evals/choose_queue.cases.jsonl
check: exact
variants:
  haiku:
    model_overrides:
      claude-opus-5-5: claude-haiku-4-5
  tight-cap:
    max_tokens: 8
