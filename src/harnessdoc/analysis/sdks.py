"""What each SDK looks like. To support another, add an entry here.

A path says how a callable was reached: "openai.OpenAI().chat.completions.create", or "?client.chat.completions.create"
when the client's origin is unknown.
"""

import re
from typing import NamedTuple


class Sdk(NamedTuple):
    provider: str
    methods: str  # The last names of its generation calls.
    path: str  # Matches the end of the path.
    packages: str  # Its own top-level packages.
    vendor: str | None = None
    resources: str = ""  # A file that makes the call has one of these attributes. Without any, an import is needed.
    evidence: str = ""  # With one of these keywords, the call counts on a client of any origin.
    untyped: str = ""  # Matches the end of a path of unknown origin.
    positional: str = ""  # What the call's positional arguments are.
    keeps_object: bool = False  # The call is on an object that the resource made, perhaps in another file.
    list_methods: str = ""  # These take a list of inputs, and send a request for each.
    equipped_packages: str = ""  # Their agents bring tools and cache markers of their own.
    has_message_parts: bool = False  # Its messages are made of parts, each with a role of its own.
    override: str = ""  # The method of a context manager whose keywords replace the object's options.
    routers: str = ""  # Matches the end of a path on which the model's name is looked up in a `model_list`.
    # Options that mean something else in other SDKs.
    marker_options: str = ""  # They have it place cache markers.
    structure_options: str = ""  # They give the reply a schema.
    inert_options: str = ""  # Even with an unknown value, they add nothing to the request.

    @property
    def is_framework(self) -> bool:
        """Its objects hold the request's options, and may run tools."""
        return not self.resources or self.provider == "openai-agents"

    def is_routed(self, path: str) -> bool:
        return _ends_with(self.routers, path)


_RAW = r"(?:\.with_(?:raw|streaming)_response)?"
_LANGCHAIN_CALL = (
    r"(?:\.(?:bind|bind_tools|with_\w+|configurable_\w+)\(\))*"
    r"\.(?:a?invoke|a?stream|a?batch(?:_as_completed)?|a?stream_events|a?predict|a?generate(?:_prompt)?|a?run)"
)
_LANGCHAIN_MODEL = (
    r"(?:(?:Azure|Base)?Chat(?!Prompt|Message|Generation|Result)\w+|init_chat_model|(?:Azure)?OpenAI|\w+LLM"
    r"|BaseLanguageModel|GoogleGenerativeAI|VertexAI|LLMChain|ConversationChain|AgentExecutor|initialize_agent"
    r"|create_(?:\w+_)?agent|(?:RetrievalQA|ConversationalRetrievalChain)\.from_\w+|load_\w+_chain"
    r"|create_stuff_documents_chain)"
)

SDKS = (
    Sdk(
        "anthropic",
        "create stream parse tool_runner create_with_completion create_partial create_iterable",
        rf"\.messages{_RAW}(?:\.batches)?\.\w+",
        "anthropic",
        "anthropic",
        resources="messages",
        evidence="messages max_tokens system requests",
    ),
    Sdk(
        "anthropic",
        "send stream parse tool_runner",
        r"\.messages\.thread\(\)\.\w+",
        "anthropic",
        "anthropic",
        "messages.thread",
        untyped=r"\.beta\.messages\.thread\(\)\.\w+",
        keeps_object=True,
        positional="input",
    ),
    Sdk(
        "openai",
        "create parse stream create_with_completion create_partial create_iterable",
        rf"\.completions{_RAW}\.\w+",
        "openai instructor",
        "openai",
        resources="completions",
        evidence="model messages",
        untyped=rf"\.chat{_RAW}\.completions{_RAW}\.\w+",
    ),
    Sdk(
        "openai",
        "create parse stream compact connect",
        rf"\.responses{_RAW}\.\w+",
        "openai instructor",
        "openai",
        "responses",
        "model input instructions",
        structure_options="text",
    ),
    Sdk("openai", "create acreate", r"\.(?:Chat)?Completion\.\w+", "openai", "openai", "ChatCompletion Completion"),
    Sdk(
        "openai",
        "create connect",
        r"\.(?:batches\.create|decisions\.create|realtime\.connect)",
        "openai",
        "openai",
        "batches decisions realtime",
        "completion_window",
    ),
    Sdk(
        "openai",
        "create create_and_poll create_and_stream stream create_and_run create_and_run_poll create_and_run_stream "
        "submit_tool_outputs submit_tool_outputs_and_poll submit_tool_outputs_stream",
        r"\.threads\.(?:runs\.\w+|create_and_run\w*)",
        "openai",
        "openai",
        resources="threads",
        evidence="assistant_id tool_outputs",
    ),
    Sdk(
        "gemini",
        "generate_content generate_content_stream generate_content_async",
        r"\.generate_content\w*",
        "google vertexai",
        "google",
        resources="generate_content generate_content_stream generate_content_async",
        untyped=r"\.generate_content\w*",
        positional="contents",
    ),
    Sdk(
        "gemini",
        "send_message send_message_stream send_message_async",
        r"\.(?:chats\.create\(\)|start_chat\(\)|(?:Async)?Chat(?:Session)?\(\))\.\w+",
        "google vertexai",
        "google",
        resources="chats start_chat",
        untyped=r"\.(?:chats\.create|start_chat)\(\)\.\w+",
        keeps_object=True,
        positional="contents",
    ),
    Sdk(
        "gemini",
        "create connect",
        r"\.(?:(?:interactions|batches|decisions)\.create|live\.connect)",
        "google",
        "google",
        "interactions batches decisions live",
    ),
    Sdk(
        "litellm",
        "completion acompletion responses aresponses text_completion atext_completion completion_with_retries "
        "acompletion_with_retries batch_completion batch_completion_models batch_completion_models_all_responses "
        "responses_with_retries aresponses_with_retries",
        r"(?:^litellm|\.main|\.Router\(\))\.\w+",
        "litellm",
        untyped=r"(?:litellm|router)\.a?completion",
        positional="model messages",
        routers=r"(?:\.Router\(\)|router)\.\w+",
    ),
    Sdk(
        "instructor",
        "create create_with_completion create_partial create_iterable",
        r"\.(?:from_\w+|patch)\(\)\.\w+",
        "instructor",
    ),
    Sdk(
        "bedrock",
        "converse converse_stream invoke_model invoke_model_with_response_stream",
        r"\.(?:converse|invoke_model)\w*",
        "",
        resources="converse converse_stream invoke_model invoke_model_with_response_stream",
        evidence="modelId",
    ),
    Sdk("mistral", "complete complete_async stream stream_async parse", r"\.chat\.\w+", "mistralai"),
    Sdk("cohere", "chat chat_stream", r"Client(?:V2)?\(\)\.\w+", "cohere"),
    Sdk("huggingface", "chat_completion text_generation", r"InferenceClient\(\)\.\w+", "huggingface_hub"),
    Sdk(
        "dashscope",
        "call",
        r"\.(?:Aio)?(?:Generation|MultiModalConversation)\.call",
        "dashscope",
        positional="model prompt",
    ),
    Sdk("azure", "complete", r"ChatCompletionsClient\(\)\.\w+", "azure"),
    Sdk(
        "langchain",
        "invoke ainvoke stream astream batch abatch astream_events predict apredict generate agenerate run arun "
        "stream_events batch_as_completed abatch_as_completed generate_prompt agenerate_prompt",
        rf"\.{_LANGCHAIN_MODEL}\(\)(?:{_LANGCHAIN_CALL})?",
        "langchain langchain_core langchain_openai langchain_anthropic langchain_aws langchain_community "
        "langchain_groq langchain_google_genai langchain_google_vertexai langchain_mistralai langchain_deepseek "
        "langchain_xai langchain_litellm langchain_fireworks langchain_together langchain_cohere langchain_classic "
        "langchain_ollama langchain_nvidia_ai_endpoints langchain_huggingface langchain_perplexity langgraph "
        "deepagents",
        untyped=r"(?i:llm|chat_?model|\b_?model)(?:_with_tools)?(?:\.(?:bind|bind_tools|with_\w+)\(\))*\.a?invoke"
        r"|(?i:llm)\.a?(?:stream|batch)"
        r"|\.(?:bind_tools|with_structured_output)\(\)(?:\.with_\w+\(\))*\.a?(?:invoke|stream|batch)",
        positional="input",
        list_methods="batch abatch batch_as_completed abatch_as_completed",
        equipped_packages="deepagents",
        inert_options="config configurable",
    ),
    Sdk(
        "pydantic-ai",
        "run run_sync run_stream run_stream_sync run_stream_events iter",
        r"\.Agent(?:\[\w*\])?\(\)\.\w+",
        "pydantic_ai",
        untyped=r"(?i:agents?)(?:\[\])?\.(?:run_sync|run_stream|iter)",
        positional="input",
        override="override",
        marker_options="cache",
    ),
    Sdk(
        "pydantic-ai",
        "model_request model_request_sync model_request_stream model_request_stream_sync",
        r"\.direct\.\w+",
        "pydantic_ai",
        positional="model messages",
        has_message_parts=True,
        marker_options="cache",
    ),
    Sdk(
        "pydantic-ai",
        "model_request_batch",
        r"\.direct\.\w+",
        "pydantic_ai",
        positional="model requests",
        has_message_parts=True,
        marker_options="cache",
    ),
    Sdk(
        "openai-agents",
        "run run_sync run_streamed",
        r"\.Runner(?:\(\))?\.\w+",
        "agents",
        "openai",
        "Runner",
        positional="starting_agent input",
    ),
    Sdk(
        "dspy",
        "",
        r"\.(?:Predict|ChainOfThought\w*|ReAct(?:V2)?|ProgramOfThought|TypedPredictor|CodeAct|R?LM|MultiChainComparison)"
        r"\(\)(?:\.acall|\.forward)?",
        "dspy",
    ),
    Sdk(
        "llama-index",
        "complete acomplete chat achat stream_complete astream_complete stream_chat astream_chat predict apredict "
        "structured_predict astructured_predict query aquery run chat_with_tools achat_with_tools predict_and_call "
        "apredict_and_call stream_structured_predict astream_structured_predict",
        r"(?:\.llms(?:\.\w+)+\(\)(?:\.as_structured_llm\(\))?|\.Settings\.llm|\.as_(?:query|chat)_engine\(\)|Agent(?:\.from_tools)?\(\))\.\w+",
        "llama_index",
        untyped=r"llm\.(?:a?(?:stream_)?(?:complete|chat)|a?structured_predict)|\.as_(?:query|chat)_engine\(\)\.\w+",
        positional="input",
    ),
)

# Objects that are called with no method name, and the words that give them away in a file.
CALLED_DIRECTLY = {"dspy": ("()", "acall"), "langchain": ("llm",)}

HTTP = Sdk(
    "http",
    "post request stream urlopen",
    "",
    "requests httpx httpx2 aiohttp urllib urllib3",
)
ENDPOINTS = {  # The end of a URL -> the vendor whose protocol it is.
    "/v1/messages": "anthropic",
    "/chat/completions": "openai",
    "/v1/completions": "openai",
    "/responses": "openai",
    ":generateContent": "google",
    ":streamGenerateContent": "google",
}
VENDOR_HOSTS = {"api.anthropic.com": "anthropic", "api.openai.com": "openai", "googleapis.com": "google"}
# Nobody is billed for a model on the user's own machine, or for a framework's stand-in.
LOCAL = re.compile(
    r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|host\.docker\.internal|(?i:ollama|llamacpp|lmstudio)"
    r"|\.(?:TestModel|FunctionModel|Fake\w*LLM|MockLLM|DummyLM)\("
)

# The names that each part of a request goes by, in any call along the path.
MODEL = ("model", "model_name", "modelId", "model_id", "engine", "deployment_name", "azure_deployment")
OUTPUT_CAP = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "maxTokens",
    "maxOutputTokens",
    "max_tokens_to_sample",
)
SYSTEM = (
    "system",
    "system_instruction",
    "systemInstruction",
    "system_prompt",
    "instructions",
    "state_modifier",
    "instruction_parts",
)
HISTORY = ("history", "message_history", "previous_response_id", "conversation")
MESSAGES = ("messages", "contents", "input", "message", "user_prompt", "prompt")
TOOLS = ("tools", "functions", "function_tools")
# Their schemas are not in view.
OTHER_TOOLS = ("toolsets", "builtin_tools", "native_tools", "output_tools", "mcp_servers", "handoffs")
TOOL_SWITCHES = (*TOOLS, "tool_choice", "function_call", "tool_config")
THINKING = (
    "thinking", "reasoning", "reasoning_effort", "thinking_config", "thinking_budget", "output_config",
    "anthropic_thinking",
)  # fmt: skip
STRUCTURE = (
    "response_format",
    "response_model",
    "response_schema",
    "response_json_schema",
    "text_format",
    "output_format",
    "output_type",
    "output_object",
    "schema",
)
# An agent's decorators, each with the option that it adds to.
TOOL_DECORATORS = {"tool": "tools", "tool_plain": "tools"}
SYSTEM_DECORATORS = {"instructions": "instructions", "system_prompt": "system_prompt"}
LOOPING_METHODS = {"tool_runner": "max_iterations"}  # Each with the argument that limits it.
BATCHES = (".batches.", ".model_request_batch")  # In the path of a call that is billed as a batch.
NOT_GIVEN = (".NOT_GIVEN", ".not_given", ".omit", ".NotGiven()", ".Omit()")
BASE_URL = ("base_url", "api_base", "openai_api_base")
# Arguments whose own entries are more arguments.
NESTED = (
    "config", "generation_config", "generationConfig", "model_settings", "model_kwargs", "extra_body",
    "inferenceConfig", "toolConfig", "additionalModelRequestFields", "json", "body", "data", "content", "llm", "agent",
    "starting_agent", "client", "requests", "params", "lm", "settings", "extra_args", "run_config", "configurable",
    "provider", "openai_client", "default_litellm_params", "router", "model_request_parameters",
)  # fmt: skip
# With an unknown value, these are a name, a connection or text, and hide no arguments.
NESTED_IF_KNOWN = ("model", "client", "content", "provider", "openai_client")
# With one of these, a reply is kept even if the caller drops it.
KEEPERS = ("conversation", "conversation_id", "checkpointer", "session", "memory")
# Code that a framework runs on the request before it is sent.
REWRITERS = ("middleware", "pre_model_hook", "history_processors", "call_model_input_filter")
# The keywords of an override that can stand for any of the others.
OVERRIDES_ANYTHING = ("spec",)
# Runnables that run another, each with the position and name of that argument.
CHAIN_HOLDERS = {"RunnableWithMessageHistory": (0, "runnable"), "create_retrieval_chain": (1, "combine_docs_chain")}
# The positional arguments of the calls that set a client or model up.
SETUP_POSITIONAL = {
    "GenerativeModel": "model",
    "init_chat_model": "model",
    "bind_tools": "tools",
    "with_structured_output": "schema",
    "create_react_agent": "model tools",
    "create_agent": "model tools",
    "create_tool_calling_agent": "llm tools",
    "create_stuff_documents_chain": "llm",
    "Agent": "model",
    "LM": "model",
    "BatchRequest": "custom_id messages model_settings model_request_parameters",
    "Router": "model_list",
    "from_provider": "model",
    "from_openai": "client",
    "from_anthropic": "client",
    "AnthropicModel": "model",
    "OpenAIModel": "model",
    "OpenAIChatModel": "model",
    "GoogleModel": "model",
    "LitellmModel": "model",
}
# Options that have a framework put markers where it sees fit.
PLACED_MARKERS = (
    "cache_control_injection_points", "cached_content", "anthropic_cache_instructions",
    "anthropic_cache_tool_definitions", "cache_idx",
    *(f"{host}_cache_{part}" for host in ("bedrock", "openrouter")
      for part in ("instructions", "messages", "tool_definitions")),
)  # fmt: skip
MARKER_WORDS = (
    "cache_control", "cachePoint", "CachePoint", "prompt_cache_breakpoint", "anthropic_cache",
    "anthropic_cache_messages", "AnthropicPromptCachingMiddleware", "CacheControlEphemeralParam", "create_cache_point",
    *PLACED_MARKERS,
)  # fmt: skip


def owns(path: str) -> bool:
    return path.partition(".")[0] in _PACKAGES


def _ends_with(pattern: str, path: str) -> bool:
    return bool(pattern) and re.search(f"(?:{pattern})$", path) is not None


def candidates(path: str) -> list[tuple[Sdk, bool]]:
    """The SDKs that a callable with this path may belong to, each with whether the path alone settles it."""
    package, name = path.partition(".")[0], path.rpartition(".")[2]
    found = []
    for sdk in _BY_METHOD.get(name, ()) if not name.endswith("()") else _CALLABLE:
        if package in sdk.packages.split():
            if _ends_with(sdk.path, path):
                return [(sdk, True)]
        elif (path.startswith("?") or sdk.evidence or ".llm." in path) and _ends_with(sdk.untyped, path):
            found.append((sdk, True))
        elif sdk.evidence and _ends_with(sdk.path, path):
            found.append((sdk, False))
    return found


_BY_METHOD: dict[str, list[Sdk]] = {}
for _sdk in SDKS:
    for _method in _sdk.methods.split() or ("acall", "forward"):
        _BY_METHOD.setdefault(_method, []).append(_sdk)
_CALLABLE = [sdk for sdk in SDKS if sdk.provider in CALLED_DIRECTLY]
_PACKAGES = {package for sdk in SDKS for package in sdk.packages.split()}
