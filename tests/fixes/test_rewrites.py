"""HD001, HD003, HD004 and HD007."""

import pytest

SEND = "client.messages.create(model=MODEL, max_tokens=99, system=system, messages=[])"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('system = ", ".join(NAMES)', 'system = ", ".join(sorted(NAMES))'),
        ('system = ", ".join(n.title() for n in NAMES - {"b"})', 'for n in sorted(NAMES - {"b"}))'),
        ('system = ", ".join(map(str.title, NAMES))', "map(str.title, sorted(NAMES))"),
        ('system = f"Pick from {NAMES}"', 'f"Pick from {sorted(NAMES)}"'),
        ('system = "Pick from {a} {b}".format(a="z", b=NAMES)', 'format(a="z", b=sorted(NAMES))'),
        ('system = "Pick from %s" % NAMES', "% sorted(NAMES)"),
        ('system = "%s %s" % ("Pick from", NAMES)', '("Pick from", sorted(NAMES))'),
        ("system = str(list(NAMES))", "system = str(sorted(NAMES))"),
        ("system = str([*NAMES])", "system = str([*sorted(NAMES)])"),
        ("system = str(list(set(extra)))", "system = str(sorted(set(extra), key=str))"),
        ('system = ""\n    for n, name in enumerate(NAMES):\n        system += name', "enumerate(sorted(NAMES))"),
        ('system = ""\n    for name in NAMES:  # all\n        system += name', "in sorted(NAMES):  # all"),
    ],
)
def test_a_set_is_sorted(fixed, line, expected):
    assert expected in fixed("HD003", f'NAMES = {{"a", "b", "c"}}\ndef ask(extra):\n    {line}\n    {SEND}\n')


def test_a_list_that_shares_the_code_keeps_its_order(fixed):
    code = f"""
    def ask(names):
        system = ", ".join(names)
        {SEND}

    def both():
        ask({{"a", "b"}})
        ask(["urgent", "normal"])
    """
    assert fixed("HD003", code) is None


def test_a_file_with_its_own_sorted_is_left(fixed):
    assert fixed("HD003", f'def ask(sorted):\n    system = ", ".join({{"a", "b"}})\n    {SEND}\n') is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "from tenacity import retry\n@retry",
            "from tenacity import retry, stop_after_attempt\n@retry(stop=stop_after_attempt(5))",
        ),
        (
            "from tenacity import (\n    retry,\n    wait_fixed,\n)\n@retry(\n    wait=wait_fixed(1)  # gently\n)",
            "from tenacity import (\n    retry,\n    stop_after_attempt,\n    wait_fixed,\n)\n"
            "@retry(\n    wait=wait_fixed(1),  # gently\n    stop=stop_after_attempt(5)\n)",
        ),
        (
            "import tenacity as t\n@t.retry(stop=t.stop_never)",
            "import tenacity as t\n@t.retry(stop=t.stop_after_attempt(5))",
        ),
        (
            "import backoff\n@backoff.on_exception(backoff.expo, (OSError))",
            "import backoff\n@backoff.on_exception(backoff.expo, (OSError), max_tries=5)",
        ),
        ("from retrying import retry\n@retry()", "from retrying import retry\n@retry(stop_max_attempt_number=5)"),
        (
            "from retry import retry\n@retry(OSError, delay=1,)",
            "from retry import retry\n@retry(OSError, delay=1, tries=5,)",
        ),
    ],
)
def test_a_retry_decorator_gets_a_limit_on_request(fixed, before, after):
    function = f"\ndef ask(system):\n    return {SEND}\n"
    assert fixed("HD004", before + function) is None
    assert fixed("HD004", before + function, unsafe=True) == after + function


@pytest.mark.parametrize(
    ("default", "call", "expected"),
    [
        ("4096", "ask(SPAM, mail)", "ask(SPAM, mail, limit=16)"),
        ("CAP", "ask(SPAM, mail)", "ask(SPAM, mail, limit=16)"),
        ("4096", "ask(SPAM, mail, limit=CAP)", "ask(SPAM, mail, limit=16)"),
        ("4096", "ask(SPAM, mail, 2000)", "ask(SPAM, mail, 16)"),
    ],
)
def test_the_cap_is_lowered_for_the_short_answer_alone(fixed, default, call, expected):
    code = f"""
CAP = 2048
SPAM = "Is this spam? Answer only yes or no."

def ask(system, text, limit={default}):
    turns = [{{"role": "user", "content": text}}]
    return client.messages.create(model=MODEL, max_tokens=limit, system=system, messages=turns)

def essay(topic):
    return ask("Write an essay.", topic)

def is_spam(mail):
    return {call}
"""
    assert fixed("HD007", code) is None
    assert fixed("HD007", code, unsafe=True) == code.replace(call, expected)


def test_a_cap_that_other_calls_share_is_left(fixed):
    code = """
    def ask(text):
        return client.messages.create(model=MODEL, max_tokens=4096, messages=[{"role": "user", "content": text}])

    def both(text):
        return ask(f"Is this spam? Answer only yes or no. {text}"), ask(f"Write an essay on {text}")
    """
    assert fixed("HD007", code, unsafe=True) is None


OPENAI = """
from datetime import datetime
import openai

def answer(question):
    now = datetime.now()
    {}
    return openai.OpenAI().chat.completions.create(
        model="gpt-5", messages=[{{"role": "system", "content": system}}, {{"role": "user", "content": question}}]
    )
"""


@pytest.mark.parametrize(
    ("before", "left", "moved"),
    [
        (
            'system = f"Be kind. It is {now:%H:%M}. {POLICY}"',
            'system = f"Be kind. {POLICY}"',
            r'f"\n\nIt is {now:%H:%M}."',
        ),
        (r"system = f'Time: {now}\n' + POLICY", "system = POLICY", r"f'\n\nTime: {now}'"),
        (
            'system = f"Use times, e.g. {now}. {POLICY}"',
            'system = f"{POLICY}"',
            r'f"\n\nUse times, e.g. {now}."',
        ),
        ('system = f"[{now}] {POLICY}"', 'system = f"{POLICY}"', r'f"\n\n[{now}]"'),
        (
            'system = f"""Rules.\nTime: {now}\n{POLICY}"""',
            'system = f"""Rules.\n{POLICY}"""',
            r'f"""\n\nTime: {now}"""',
        ),
        ('system = f"Hello. Time: {now}."\n    system += POLICY', 'system = "Hello. "', r'f"\n\nTime: {now}."'),
        (r'system = "Time: " + str(now) + "\n" + POLICY', "system = POLICY", r'"\n\nTime: " + str(now) + "\n"'),
        (
            'system = (\n        f"Time: {now}. "\n        f"{POLICY}"\n    )',
            'system = (\n        f"{POLICY}"\n    )',
            r'f"\n\nTime: {now}."',
        ),
    ],
)
def test_the_sentence_with_the_clock_moves_behind_the_fixed_text(fixed, before, left, moved):
    assert fixed("HD001", OPENAI.format(before)) is None
    result = fixed("HD001", OPENAI.format(before), unsafe=True)
    assert f"    {left}\n" in result and f'"content": system + {moved}}}' in result


def test_a_sentence_that_is_only_sometimes_said_stays(fixed):
    code = OPENAI.format('system = ""\n    if question:\n        system += f"It is {now}."\n    system += POLICY')
    assert fixed("HD001", code, unsafe=True) is None


def test_for_claude_the_sentence_gets_a_block_of_its_own_and_the_rest_a_marker(project, run):
    root = project(f'import time\ndef ask():\n    system = f"It is {{time.time()}}. {{POLICY}}"\n    return {SEND}\n')
    assert run("harnessdoc", "check", "--fix", "--unsafe-fixes").returncode == 0
    assert (
        'system=[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}, '
        '{"type": "text", "text": f"It is {time.time()}."}]'
    ) in (root / "app.py").read_text()
