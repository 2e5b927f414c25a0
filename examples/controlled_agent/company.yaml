# What every application in the company gets, and cannot weaken.
version: 1
required:
  budget: {max_usd: 0.50, deadline: 2m}
  guards: {redact: [email, phone, card], block: [secrets]}
  tools: {deny: ["delete_*"]}
