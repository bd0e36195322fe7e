"""Every pattern's demo, for `langgraph.json`. Servers load this file by its path."""

from patternbook.kit.serving.graphs import served

code_act = served("patternbook.code_act")
corrective_rag = served("patternbook.corrective_rag")
deep_agent = served("patternbook.deep_agent")
evaluator_optimizer = served("patternbook.evaluator_optimizer")
guardrails = served("patternbook.guardrails")
handoff = served("patternbook.handoff")
human_in_the_loop = served("patternbook.human_in_the_loop")
long_term_memory = served("patternbook.long_term_memory")
orchestrator_workers = served("patternbook.orchestrator_workers")
parallelization = served("patternbook.parallelization")
plan_and_execute = served("patternbook.plan_and_execute")
prompt_chaining = served("patternbook.prompt_chaining")
react_agent = served("patternbook.react_agent")
reflection = served("patternbook.reflection")
routing = served("patternbook.routing")
single_call = served("patternbook.single_call")
sql_agent = served("patternbook.sql_agent")
supervisor = served("patternbook.supervisor")
support_agent = served("patternbook.support_agent")
tool_search = served("patternbook.tool_search")
