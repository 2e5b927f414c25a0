"""The rules. Each is a pure function of a call site's records, and its module's docstring is its manual page."""

from harnessdoc.rules import (
    discarded_response,
    oversized_output_cap,
    premium_model_simple_task,
    realtime_in_offline_loop,
    regex_would_do,
    unbounded_retry,
    unbounded_tool_output,
    uncached_history,
    uncached_prefix,
    uncapped_agent_loop,
    unguarded_call,
    unordered_prefix,
    variable_before_static,
    volatile_prefix,
    write_only_breakpoint,
)
from harnessdoc.rules.rule import Rule

RULES: dict[str, Rule] = {
    module.RULE.code: module.RULE
    for module in (
        volatile_prefix,
        uncached_prefix,
        unordered_prefix,
        unbounded_retry,
        uncapped_agent_loop,
        premium_model_simple_task,
        oversized_output_cap,
        regex_would_do,
        realtime_in_offline_loop,
        unguarded_call,
        variable_before_static,
        uncached_history,
        discarded_response,
        unbounded_tool_output,
        write_only_breakpoint,
    )
}
