# Builds the agents that params.yaml lists. `dvc repro` runs whatever is out of date.
stages:
  resolve:
    desc: Write each agent's resolved spec, and which of its files and packages have changed.
    cmd: PATH="$PATH:.venv/bin" zoo stage resolve
    params:
      - agents
    # It takes a second, and its other inputs are inside the installed sb3-zoo.
    always_changed: true
    outs:
      - registry/specs: {cache: false, persist: true}

  train:
    foreach: ${agents}
    do:
      cmd: PATH="$PATH:.venv/bin" zoo stage train '${key}'
      deps:
        - registry/specs/${key}.json
      outs:
        - registry/agents/${item.algo}/${item.env}
        - registry/results/${key}/run.json: {cache: false}
      plots:
        - registry/results/${key}/curve.csv: {cache: false, x: step, "y": reward}

  score:
    foreach: ${agents}
    do:
      cmd: PATH="$PATH:.venv/bin" zoo stage score '${key}'
      params:
        - agents.${key}
      deps:
        - registry/agents/${item.algo}/${item.env}
      metrics:
        # `persist` keeps the stage out of the run cache, since it also updates registry/index.
        - registry/results/${key}/score.json: {cache: false, persist: true}

  benchmark:
    cmd: PATH="$PATH:.venv/bin" zoo stage benchmark
    deps:
      - registry/index
      - registry/results
    outs:
      - registry/benchmark.md: {cache: false}
