name: starter
description: Answers a question from your documents, and has the answer checked.
result: answer                      # the kind of entry that answers a run
posted: [note]                      # kinds that come from outside; assistants post notes

model:                              # any OpenAI-compatible endpoint; a role may have its own
  name: ${CHILPAN_MODEL:-gpt-5.4-mini}
  base_url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
  api_key_env: OPENAI_API_KEY       # the variable's name, never the key
  timeout: ${CHILPAN_TIMEOUT:-5m}

limits: {tasks: 20, tokens: 100000} # of one run

roles:
  # To add a role, have it wake on a kind that another writes.
  analyst:
    when: {kind: goal}              # each entry of this kind makes one task

    is: a careful analyst
    does_not:                       # what it leaves to others
      - give advice that was not asked for
    constraints:                    # these stand first in the prompt, and again beside the task
      - Use only the sources shown.
    rules:                          # what to do in particular cases
      - {if: two sources disagree, then: report both}
      - {if: the sources answer only a part, then: say what is missing}
    task: Answer the goal.

    sees: {kinds: [passage, note]}  # what search may bring in; --docs makes passages
    budget: 4000                    # tokens of one whole request and its reply, apart from reasoning

    writes:                         # a reply that breaks these goes back for repair
      kind: answer
      words: [3, 150]               # the least and the most
      cite: true                    # it must cite sources that it was shown
      # headings: [Answer, Gaps]    # Markdown headings that it must have

    check:                          # a second call judges each answer
      grounded: true                # the cited sources must support every claim
      revisions: 2                  # how often it is sent back before the run escalates
