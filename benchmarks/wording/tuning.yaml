# Model-labelled prompts that the classifier is tuned on. score.py explains the labels.
version: 1
groups:
- fires: [HD006, HD007]
  prompts:
  - "Classify the customer's message as one of: refund, order, general. Reply with the category only.\n\n${message}"
  - "Does this message need a person's attention within the hour? Answer only yes or no.\n\n${message}"
  - "You are a sentiment classifier. Respond with exactly one word: positive, negative, or neutral.\n\n${text}"
  - "You are an assistant that categorizes expenses. Return only the category name.\n\n${expense}"
  - "Your task is to classify the question below as `LangChain`, `Anthropic`, or `Other`.\n\nDo not respond with more than one word.\n\n${question}"
  - "What is the sentiment of the following review? Answer with a single word.\n\n${review}"
  - "Route this ticket to the right team: billing, technical or sales. Reply with only the team name.\n\n${ticket}"
  - "Detect the language of the text. Output the language name only, without quotes, punctuation or explanation.\n\n${text}"
  - "Decide whether the comment is abusive. Reply \"yes\" or \"no\".\n\nComment: ${comment}"
  - |
    You sort incoming mail for a property manager. Classify the
    message into exactly one of the following categories:

    1. **repair** - requests to fix something in the flat
    2. **rent** - questions about why a payment is due
    3. **other** - anything else

    If you are unsure, choose other. Your response must be only the category name.

    ${message}
  - |
    Classify the sentence as formal or informal. Return just the label.
    <examples>
    Explain yourself, mate. -> informal
    Kindly write a detailed report. -> formal
    </examples>
    ${sentence}
  - "CLASSIFY THE INTENT OF THE USER'S MESSAGE. OUTPUT ONLY THE LABEL.\r\n\r\n${message}"
  - "Given a job advert, categorise it as remote, hybrid or onsite. One word only.\n\n${advert}"
  - "Is this tweet about sport? Answer with “yes” or “no” and nothing else.\n\n${tweet}"
  - "Analyze the message and determine its urgency. Respond with only low, medium, or high.\n\n${message}"
  - "Pick the category that best fits the product.\nCategories: ${categories}\nProduct: ${product}\nReturn the category. Do not output anything else."
  - "Classify the log line as noise or signal. Don't explain your reasoning; answer with one word.\n\n${line}"
  - "You are responsible for routing each request to the right agent. Answer with the agent name only.\n\n${request}"
  - "Which category does this article belong to? Options: ${options}. Respond with just the category.\n\n${article}"
  - "Label the review as genuine or fake. Respond with one of the following: genuine, fake. Nothing else.\n\n${review}"
- fires: [HD006]
  prompts:
  - "Write a short title for this chat.\n\n${chat}"
  - "Based on the messages above, generate a 3-5 word title. Do not use quotation marks.\n\n${messages}"
  - "Summarize this ticket in one sentence.\n\n${ticket}"
  - "Write a two-sentence summary of the call.\n\n${call}"
  - "Summarise the email. Keep it under 30 words.\n\n${email}"
  - "Extract the customer's name, city and order total from the message.\n\n${message}"
  - "Extract the following fields from the receipt:\n- merchant\n- date\n- total\n\nReturn JSON.\n\n${receipt}"
  - "Extract the following details: product name, quantity, delivery date.\n\n${order}"
  - "Classify each line as question or statement. Answer with one word per line.\n\n${lines}"
  - "Classify these tickets as bug or feature. Return only the label for each.\n\n${tickets}"
  - "Classify the following messages as spam or ham. Return only the label.\n\n${messages}"
  - "Categorize the note. Respond in JSON: {\"category\": \"work\", \"confidence\": 0.9}\n\n${note}"
  - "Determine the topic of the post.\n\n${post}"
  - "Decide which team should take this incident.\n\n${incident}"
  - "Extract the date of the meeting and return it in YYYY-MM-DD format.\n\n${message}"
  - "Extract the phone number from this photo of a business card."
  - "Extract the recipient's email address from the thread.\n\n${thread}"
  - "Extract the URL from the post. Ignore advertising and prefer the original source.\n\n${post}"
  - "Extract the order ID and the customer name from the email.\n\n${email}"
  - "Extract the phone number from the transcript. Digits may be spelled out as words.\n\n${transcript}"
  - "Classify the email as spam or ham. Answer with one word. Then give a confidence score.\n\n${email}"
  - "Classify the command into one of these intents:\n- search: look something up\n- help: explain a feature\n- create a note\n\n${command}"
- fires: [HD007]
  prompts:
  - "Rate the response from 0 to 10. Respond with only a number.\n\n${response}"
  - "Calculate the total. Reply with just the number.\n\n${items}"
  - "You are a strict grader. Does the answer match the ground truth? Answer yes or no.\n\n${answer}\n${truth}"
  - "Is the following proof valid? Answer only true or false.\n\n${proof}"
  - "${question}\n\nAnswer the question using a single word."
  - "How many people does the story mention? Your answer should be a single integer.\n\n${story}"
  - "Evaluate how relevant the passage is to the query. Return only a score between 0 and 1.\n\n${query}\n${passage}"
  - "Compare the two summaries and pick the better one. Output only A or B.\n\n${a}\n${b}"
  - "Classify the model's response as faithful or hallucinated. Output only the label.\n\n${context}\n${response}"
- fires: [HD006, HD008]
  prompts:
  - "Extract the order ID from the message. It looks like ORD-123456. Return only the ID, or NONE.\n\n${message}"
  - "Extract all email addresses from the text below.\n\n${text}"
  - "List every URL in the document.\n\n${document}"
  - "Find the phone number in the following message. Return only the number.\n\n${message}"
  - "Extract the ISO 8601 timestamp from this log line.\n\n${line}"
  - "You are a tool that extracts links from text. Output one per line.\n\n${text}"
  - "Pull out the ticket number from the subject line: ${subject}"
  - "Extract any email addresses mentioned in the post and return them as a JSON array. If there are none, return an empty array.\n\n${post}"
  - "What is the email address in the message below? Reply with the address only.\n\n${message}"
  - "From the text below, extract the UUID.\n\n${text}"
  - "Read the message and extract the tracking number.\n\n${message}"
- fires: []
  prompts:
  - "Classify the filing and provide a summary.\n\n${filing}"
  - "What is the best language for a beginner?"
  - "Classify the message and explain your choice.\n\n${message}"
  - "Classify the complaint. Thank the customer and reassure them.\n\n${complaint}"
  - "Classify the email, then respond to the sender.\n\n${email}"
  - "Classify the question and answer it.\n\n${question}"
  - "Classify the ticket. Don't just give a label, tell us what led you to it.\n\n${ticket}"
  - "Classify the ticket. Return {\"label\": \"...\", \"short_reason\": \"...\"}\n\n${ticket}"
  - "Classify the ticket.\n```json\n{\"label\": \"bug\", \"explanation\": \"...\"}\n```\n${ticket}"
  - "Classify the ticket. Return {\"label\": \"...\", \"suggested_response\": \"...\"}\n\n${ticket}"
  - "Classify the ticket. Return JSON with the label and a draft reply.\n\n${ticket}"
  - "Classify the request.\n\nFormat:\nCategory: <category>\nNext steps: <what the team should do>\n\n${request}"
  - "Categorize the alert. Put your notes in <scratchpad> tags first.\n\n${alert}"
  - "Classify the risk and identify the main weaknesses of the plan.\n\n${plan}"
  - "Classify the incident. What should we do next?\n\n${incident}"
  - "Answer yes or no, then give a short justification.\n\n${question}"
  - "Answer yes or no and add a sentence of context.\n\n${question}"
  - "Answer with yes or no first. Then describe the picture."
  - "Do not answer with just yes or no.\n\n${question}"
  - "Avoid one word answers.\n\n${question}"
  - "Answer with a single word or phrase.\n\n${question}"
  - "Answer in one word if possible.\n\n${question}"
  - "For simple questions, answer with one word. For hard ones, take as much space as you need.\n\n${question}"
  - "Reply with only the number of the best option and a quote that supports it.\n\n${options}"
  - "If the text is fine, reply with only OK or GOOD. Otherwise return the corrected text.\n\n${text}"
  - "Answer each question with yes or no.\n\n${questions}"
  - "Return only the letter, ready to post.\n\n${notes}"
  - "Write a cover letter for this job title: ${title}"
  - "Write a title and a 500-word story about ${topic}."
  - "Generate a title for the video. Also generate a description and ten tags.\n\n${transcript}"
  - "Write an essay with the title ${title}."
  - "Give a summary of the book.\n\n${book}"
  - "Summarize the report in 500 words.\n\n${report}"
  - "Summarize the filing. Open with one sentence on the company, and cover each risk in its own section.\n\n${filing}"
  - "Summarize the meeting in two sentences and list the action items.\n\n${meeting}"
  - "Extract the key insights from the interview.\n\n${interview}"
  - "Extract every name, date and amount from the contract.\n\n${contract}"
  - "Extract the following fields:\n- name\n- address\n- employer\n- history\n- skills\n- degrees\n- awards\n- referees\n\n${resume}"
  - "Find the URL of the company's careers page.\n\n${company}"
  - "Find the email address for the press office of ${company}."
  - "Return the ID of the product that suits the customer.\n\n${products}\n${needs}"
  - "Write a regular expression to extract the phone number from a string."
  - "Write code to classify images of cats and dogs."
  - "How do I extract the URL from an anchor tag?"
  - "Route the cables along the wall and label them."
  - "Critique this prompt: 'Classify the text. Answer with one word.'"
  - "You write prompts for other models.\n\nExample: Classify the text. Answer with one word.\n\n${goal}"
  - "You are a support agent. Help the customer. Classify their issue before you close the chat.\n\n${message}"
  - "You are a research agent. Use the search tool to gather sources. Classify each source as primary or secondary.\n\n${topic}"
  - "You are a friendly tutor.\nWhen a student submits homework, classify it as complete or incomplete.\n\n${message}"
  - "You are a router configuration expert.\n\n${question}"
  - "You are a classification expert who teaches machine learning.\n\n${question}"
  - "Classez le message suivant et répondez par un seul mot.\n\n${message}"
  - "Analiza el mensaje del cliente y explica tu decisión con detalle. Answer only yes or no.\n\n${mensaje}"
  - "Classify the text. 然后详细说明理由。\n\n${text}"
  - "${instructions}\n\n${input}"
  - "You are a helpful assistant.\n\n${question}"
  - "Sort the list of names alphabetically.\n\n${names}"
  - "Identify the programming language and port the program to Rust.\n\n${code}"
  - "Determine the tone of the letter and match it in your reply.\n\n${letter}"
  - "Review the code. Assign a priority to each problem.\n\n${code}"
  - "Analyze the company's finances and classify its credit risk.\n\n${statements}"
