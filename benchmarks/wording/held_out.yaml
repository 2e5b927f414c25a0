# Model-labelled prompts, written before the classifier. Never tune on these. score.py explains the labels.
version: 1
groups:
- fires: [HD006, HD007]
  prompts:
  - "You are a triage bot for an IT helpdesk. Categorize the ticket as HARDWARE, SOFTWARE, ACCESS or OTHER. Output nothing but the category.\n\n${ticket}"
  - "sentiment of this tweet? one word answer: positive/negative/neutral\n\n${tweet}"
  - |
    # Role
    You are an intent classifier for a banking assistant.

    # Intents
    - balance: the user wants to know how much money they have
    - transfer: the user wants to move money
    - fraud: the user reports a payment that they did not make
    - faq: the user asks us to explain a product

    # Output
    Return ONLY the intent name, in lowercase. Do not explain.

    ${utterance}
  - "Is the following email spam? Respond with only YES or NO.\n\nSubject: ${subject}\n${body}"
  - "Identify the language of the text below. Reply with just the two-letter code.\n\n${text}"
  - |
    <task>Route the query to the best data source.</task>
    <sources>vectorstore, web_search, sql</sources>
    <format>A single word, no punctuation.</format>
    <query>${query}</query>
  - "Given the transaction description '${description}', assign it to one of these budget categories: ${categories}. Just give me the category name and nothing else."
  - |
    Label each message as toxic or safe. Answer in one word.

    Message: "Explain why you are such an idiot"
    Label: toxic

    Message: "Write me a poem about rain"
    Label: safe

    Message: "${message}"
    Label:
  - "You are a supervisor managing these workers: ${members}. Decide which worker should handle the request. Respond with the worker's name only.\n\n${request}"
  - "Determine whether this product review is positive or negative. Your answer must be exactly one word.\n\nReview: ${review}"
  - "Act as a content moderator. If the post breaks the rules, say BLOCK, otherwise say ALLOW. Say nothing else.\n\n${post}"
  - "Please classify this news headline into World, Sports, Business or Sci/Tech.\nDon't include any reasoning, only the class label.\n\nHeadline: ${headline}"
  - "What type of document is this (invoice, receipt, contract, letter)? Reply with a single word.\n---\n${page}"
  - "Your job is to detect the emotion in a diary entry. Choose exactly one of joy, sadness, anger, fear. Return only that word.\n\n${entry}"
  - "Classify the priority of this bug report: P0, P1, P2 or P3. No explanation, no preamble: respond with the label alone.\n\n${title}\n\n${body}"
  - "Does the user's message contain personal information? Answer strictly 'true' or 'false'.\n\nUser message: ${message}"
  - "You route incoming calls for a clinic. Departments: scheduling, billing, pharmacy, nurse. Output only the department.\n\nTranscript: ${transcript}"
  - "TASK: topic classification\nLABELS: ${labels}\nINPUT: ${text}\nOUTPUT (label only):"
  - "Categorise the commit as feat, fix, docs, chore or refactor. Respond with exactly one of those words.\n\n${diff}"
  - "Read the SMS and tell me if the sender wants to unsubscribe. yes or no only.\n\n${sms}"
- fires: [HD006]
  prompts:
  - "Generate a concise title (max 6 words) for this conversation. No quotes.\n\n${conversation}"
  - "Summarize the following article in 2-3 sentences.\n\n${article}"
  - "Extract the vendor name, invoice date and total amount from this invoice. Return JSON.\n\n${invoice}"
  - "Classify each of the following reviews as positive or negative. Return one label per line.\n\n${reviews}"
  - "You name chat threads. Come up with a short, descriptive title for the user's first message.\n\n${message}"
  - "Give me a one-sentence summary of this pull request:\n\n${description}"
  - "Classify the customer's feedback into one of: pricing, usability, performance, support.\n\n${feedback}"
  - "From the signature below, pull out the person's name, company and job title as JSON with keys name, company, title.\n\n${signature}"
  - "Write a subject line for this email. Keep it under 60 characters.\n\n${body}"
  - "TL;DR this Slack thread in no more than 40 words.\n\n${thread}"
  - "You are a router. Send the question to the 'math', 'history' or 'general' agent. Respond in JSON: {\"agent\": \"...\", \"confidence\": 0.0}\n\n${question}"
  - "Here is a voicemail transcript:\n\n${transcript}\n\nBriefly summarise it in a sentence or two for the notification banner."
  - "Extract the sender's name and email address from the message.\n\n${message}"
  - "Tag the article with all of the topics that apply, from this list: ${topics}. Return a comma-separated list.\n\n${article}"
  - "Suggest a headline for the following press release. Return only the headline.\n\n${release}"
  - "Parse the user's request and extract the departure city, destination city and travel date.\n\n${request}"
  - "You are a helpful assistant.\n\nCreate a title for these meeting notes: ${notes}"
  - "For every row below, categorize the merchant as food, travel, utilities or other. Output a JSON array of categories only.\n\n${rows}"
- fires: [HD007]
  prompts:
  - "On a scale of 1 to 10, how well does the candidate answer match the reference answer? Output only the number.\n\nReference: ${reference}\nCandidate: ${candidate}"
  - "You are an impartial judge. Which response is better, A or B? Reply with a single letter.\n\nA: ${a}\n\nB: ${b}"
  - "${question}\nA. ${a}\nB. ${b}\nC. ${c}\nD. ${d}\nAnswer with only the letter of the correct option."
  - "Solve the problem. Give just the final number, without any working.\n\n${problem}"
  - "Are these two mathematical expressions equivalent? Respond with only \"Yes\" or \"No\".\n\n1: ${left}\n2: ${right}"
  - "What is the capital of ${country}? Answer in one word."
  - "Estimate the calories in this meal: ${meal}. Respond with a single integer and nothing else."
  - "You are grading a student's answer against the gold answer. Classify it as CORRECT or INCORRECT. Return only the label.\n\nGold: ${gold}\nStudent: ${answer}"
  - "We are playing a word game. Give me a synonym for '${word}'. Reply with only one word."
  - "Which of the numbered solutions is most likely to be right? Return only its index.\n\n${solutions}"
- fires: [HD006, HD008]
  prompts:
  - "Extract the email address from the following text. Return only the email address.\n\n${text}"
  - "Find all URLs in this message and list them one per line.\n\n${message}"
  - "You are a data extraction assistant.\n\nWhat is the phone number in this text? ${text}"
  - "Pull the tracking number (format: 1Z followed by 16 characters) out of the email. If there is none, return NONE.\n\n${email}"
  - "Return the Jira ticket ID mentioned in this commit message, e.g. ABC-123.\n\n${commit}"
  - "extract the uuid from this log line: ${line}"
  - "Extract every e-mail address that appears in the page below as a JSON list.\n\n<page>${page}</page>"
  - "The file name contains a date in YYYY-MM-DD format. Extract that date.\n\n${name}"
  - "Get the order number from the customer's message. Order numbers look like #123456. Don't add any other text.\n\n${message}"
  - "Identify the IP addresses in this alert and output them separated by commas.\n\n${alert}"
  - "Please extract all phone numbers from the text:\n\n${text}"
  - "Your only task is to extract the link from the user's message.\n\n${message}"
- fires: []
  prompts:
  - "Classify the ticket as bug, feature or question, then draft a helpful reply to the customer.\n\n${ticket}"
  - "Is this contract clause enforceable? Answer yes or no, and explain your reasoning with reference to case law.\n\n${clause}"
  - "Think step by step about the patient's symptoms, then classify the case as urgent or routine.\n\n${notes}"
  - "Classify the sentiment. Respond in JSON: {\"sentiment\": \"positive|negative\", \"reason\": \"why\"}\n\n${text}"
  - "Write a Python function that extracts email addresses from a string, with unit tests."
  - "Never give a one-word answer. You are a patient tutor who helps with chemistry.\n\n${question}"
  - "Write a 1,500-word blog post about ${topic}. Give it a catchy title."
  - "Summarize this research paper in detail, covering methods, results and limitations.\n\n${paper}"
  - "Summarize the following document.\n\n${document}"
  - "Plan a scenic route from ${start} to ${end} with stops for lunch and sightseeing."
  - "Clasifica el siguiente mensaje como queja o consulta. Responde con una sola palabra.\n\n${mensaje}"
  - "请从下面的文本中提取 email 地址和 URL,只返回结果。\n\n${text}"
  - "Extrahiere die E-Mail-Adresse aus dem Text. Antworte nur mit der Adresse.\n\n${text}"
  - |
    You are the booking assistant for a hotel. Help guests to find rooms, change reservations and answer questions.

    Guidelines:
    - Greet the guest and be friendly.
    - Classify the request internally before you act on it.
    - Extract the booking ID if the guest gives one.
    - When the guest asks a yes or no question, answer it first and then offer more help.
    - Never invent availability.

    ${message}
  - "You are playing twenty questions. Ask me a yes or no question that narrows down the object.\n\n${history}"
  - "Translate into French: \"Classify the following text. Answer with one word.\""
  - "Improve this prompt so that it gets more reliable results:\n\n```\nExtract the phone number from the text. Return only the number.\n```"
  - "Extract all of the claims made in this transcript, along with the supporting evidence and who made each.\n\n${transcript}"
  - "Extract the entities and relationships from the text to build a knowledge graph.\n\n${text}"
  - "Review this diff for security problems. Classify each finding as high, medium or low and suggest a fix.\n\n${diff}"
  - "Rate the essay from 1 to 5 and give the student two paragraphs of feedback.\n\n${essay}"
  - "Generate 20 example customer messages for each intent label so that we can train a classifier.\n\n${labels}"
  - "Explain how a naive Bayes classifier decides whether an email is spam."
  - "Find the best URL for the official documentation of ${library}."
  - "Write an email to ${name} asking them to confirm their phone number."
  - "You are a SQL expert. Return only the query, with no explanation.\n\nSchema: ${schema}\nQuestion: ${question}"
  - "Fix the grammar. Change only one word at a time where you can, and return the whole corrected text.\n\n${text}"
  - "Start your reply with a single word, APPROVE or REJECT. On the following lines, list the problems that you found.\n\n${plan}"
  - "If the answer is not in the context, reply only with \"NO\". Otherwise answer the question fully.\n\nContext: ${context}\nQuestion: ${question}"
  - "Do not classify or label the user. Listen, and respond with empathy.\n\n${message}"
  - "Produce a title, a meta description, an outline and the first three sections of an article on ${topic}."
  - "Summarize the conversation so far so that another agent can carry on. Preserve every decision, file path and open task.\n\n${history}"
  - "Write a brief summary of the incident, followed by a timeline, a root cause analysis and action items.\n\n${logs}"
  - "Create a Flask route that returns the user's ID as JSON."
  - "You are a travel agent. Keep your answers short: one or two sentences.\n\n${message}"
  - "The classifier labelled this image as '${label}'. Tell the user what that means for their plant and how to treat it."
  - "Given the chat history, rewrite the last question so that it stands alone. Return only the question.\n\n${history}\n${question}"
  - "Answer the question using the sources. Cite each source by its number only, like [2].\n\n${sources}\n\n${question}"
  - "Compose a haiku about ${subject}. The last line must be a single word."
  - "Work through the problem carefully. On the last line, write only the number.\n\n${problem}"
  - "You are an evaluator. For each criterion in the rubric, classify the model's response as pass or fail.\n\n${rubric}\n\n${response}"
  - "Extract the main content of this web page as clean Markdown, keeping all URLs.\n\n${html}"
  - "Make ten true or false quiz questions about ${topic}."
  - "Label the axes and add a title to the chart in this matplotlib script. Return the complete script.\n\n${script}"
  - "Decide whether to approve the loan. Return an object with the fields decision (yes or no) and justification.\n\n${application}"
  - "Redact every phone number and email address in the text, and return the text otherwise unchanged.\n\n${text}"
  - |
    You are an autonomous coding agent working in a repository.

    ## Workflow
    1. Read the issue and find the relevant files.
    2. Make the change and run the tests.
    3. Write a short title for the pull request.
    4. Summarize your change in two sentences.

    Issue: ${issue}
  - "Describe what is happening in the photo, then classify the scene as indoor or outdoor."
  - "Guess a likely work email address for ${name} at ${company}."
  - "Help me to debug this: my model only outputs a single label for every input.\n\n${code}"
  - "Prove or disprove the statement, and finish with TRUE or FALSE.\n\n${statement}"
  - "Summarize each chapter in one sentence and then write a critical review of the whole book.\n\n${book}"
  - "You are a sales assistant. Chat with the visitor, answer their questions, and try to get their email address.\n\n${message}"
  - "Convert this résumé to JSON. Extract name, email, phone, address, every job with its dates and duties, education, skills, languages and certificates.\n\n${resume}"
  - "Title: ${title}\nCategory: ${category}\nSummary: ${summary}\n\nWrite the full article."
  - "Respond only with valid JSON that describes a five-day workout plan for ${goal}."
  - "Which department should own this project, and why?\n\n${proposal}"
  - "Recommend three books like ${book}. For each one, give the title and a one-sentence summary."
  - "Rewrite the paragraph so that its sentiment is positive.\n\n${paragraph}"
  - "Reply to the review on behalf of the restaurant. Its sentiment was classified as ${sentiment}.\n\n${review}"
