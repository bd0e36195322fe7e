// Plays the recorded runs that docs/lab/embed.py puts in a page.
// Recorded text enters the page as text nodes only, never as markup.
(() => {
  "use strict";

  const KINDS = {
    input: "Task",
    thought: "Thought",
    call: "Tool call",
    result: "Tool result",
    error: "Tool error",
    reply: "Reply",
    note: "Note",
    state: "State",
    approval: "Approval",
    answer: "Answer",
    silent: "No message",
  };
  const TERMINALS = { __start__: "START", __end__: "END" };
  const LONGEST_SPOKEN = 200; // characters of a message that a screen reader announces
  let groups = 0; // radio buttons need names that are unique in the page

  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  const box = (name, ...children) => element("div", { class: `lab-${name}` }, ...children);
  const span = (name, ...children) => element("span", { class: `lab-${name}` }, ...children);
  // Without "off", the browser's Back button restores a control's value, but not the run shown.
  const control = (attributes) => element("input", { autocomplete: "off", ...attributes });
  const number = (value) => value.toLocaleString("en");
  const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
  const percent = (share) => `${Math.round(share * 100)}%`;
  const isRound = (step) => "tokens" in step;
  const hasReply = (run) => run.steps.some((step) => step.messages.some((m) => m.kind === "reply"));
  const failureOf = (run) => (run.score === null ? "Not scored" : hasReply(run) ? "Wrong" : "No answer");
  const verdictOf = (run) => (run.score ? "Right" : failureOf(run));
  const endingOf = (run) => run.status + (run.reason ? ` (${run.reason})` : "");
  const placeOf = (step) =>
    (TERMINALS[step.node] ?? step.node) + (step.inner ? ` › ${step.inner}` : "");
  const isStart = (step) => step.node === "__start__";

  // A step with no messages gets one that says what its node did.

  function accountOf(run, index, purposes) {
    const [{ node }, following] = run.steps.slice(index);
    const isLastTurn = !run.steps.slice(index + 1).some(isStart);
    const reason = isLastTurn ? run.reason : null;
    const isAtCap = reason === "model_call_limit";
    if (node === "begin") return "This node starts the turn, and clears any earlier result.";
    if (node === "wrap_up" && isAtCap) {
      return "No model call is left to write an answer, so this node lists the work done so far.";
    }
    if (following?.node === "wrap_up" && reason) {
      if (!isAtCap) return `The work stops here (${reason}), and the run goes to wrap_up.`;
      return isRound(following)
        ? "The cap leaves only one model call, and that call is kept for wrap_up. The work stops here."
        : "The cap allows no more model calls. The work stops here, and the run goes to wrap_up.";
    }
    const purpose = purposes[node] ? ` Its docstring says: “${purposes[node]}”` : "";
    return `This node ran and reported nothing.${purpose}`;
  }

  function fillSilentSteps(run, purposes) {
    run.steps.forEach((step, index) => {
      if (step.messages.length) return;
      step.messages.push({ kind: "silent", text: accountOf(run, index, purposes) });
    });
  }

  // What a step shows. Each of these takes the steps so far.

  function lightUp(graph, stepsOfAllTurns) {
    const steps = stepsOfAllTurns.slice(Math.max(0, stepsOfAllTurns.findLastIndex(isStart)));
    const [now, before] = [steps.at(-1), steps.findLast((s) => s.node !== steps.at(-1).node)];
    for (const node of graph.querySelectorAll(".node")) {
      const name = node.dataset.node;
      node.classList.toggle("lab-now", name === now.node);
      node.classList.toggle("lab-seen", steps.some((step) => step.node === name));
    }
    for (const edge of graph.querySelectorAll(".edge")) {
      const isTaken = edge.dataset.from === before?.node && edge.dataset.to === now.node;
      edge.classList.toggle("lab-now", isTaken);
    }
  }

  function messageItems(run, steps) {
    const starts = run.steps.filter(isStart);

    function where(step, kind) {
      // A recording has the status of its last turn only.
      if (kind === "answer" && step === run.steps.at(-1)) return endingOf(run);
      const turn = starts.indexOf(step) + 1;
      return turn && starts.length > 1 ? `turn ${turn} of ${starts.length}` : placeOf(step);
    }

    return steps.flatMap((step) =>
      step.messages.map(({ kind, text }) =>
        element(
          "li",
          { "data-kind": kind, class: step === steps.at(-1) ? "lab-now" : "" },
          box("head", span("kind", KINDS[kind]), span("where", where(step, kind))),
          box("text", text),
        ),
      ),
    );
  }

  function tokenBars(run, steps, tallest) {
    return run.steps.filter(isRound).map((step, index) => {
      const bar = span("bar");
      const item = element("li", {}, span("count"), bar, span("round", `${index + 1}`));
      if (steps.includes(step)) {
        item.firstChild.textContent = number(step.tokens);
        item.classList.toggle("lab-now", step === steps.at(-1));
        bar.style.setProperty("--share", step.tokens / tallest);
      } else {
        item.setAttribute("aria-hidden", "true");
      }
      return item;
    });
  }

  function tokenTotal(run, steps) {
    const rounds = steps.filter(isRound);
    const total = rounds.reduce((sum, step) => sum + step.tokens, 0);
    const shown = `${counted(total, "input token")} in ${counted(rounds.length, "round")}`;
    const unseen = run.model_calls - run.steps.filter(isRound).length;
    if (unseen <= 0) return shown;
    const hidden = `${counted(unseen, "model call")} that this graph does not stream`;
    return `The whole run used ${counted(run.input_tokens, "input token")}, including ${hidden}.`;
  }

  function marks(run, steps, question) {
    const found = steps.at(-1).evidence;
    const items = question.evidence.map((item) => {
      const isFound = found.includes(item);
      const mark = span(isFound ? "good" : "muted", isFound ? "Found" : "Not found");
      return element("li", {}, mark, ` “${item}”`);
    });
    const outcome =
      steps.length === run.steps.length
        ? span(run.score ? "good" : "bad", verdictOf(run))
        : span("muted", "Shown at the last step");
    return [
      box("title", `Evidence recall: ${percent(found.length / question.evidence.length)}`),
      element("ul", {}, ...items),
      box("title", "Outcome"),
      box("outcome", outcome, ` (expected “${question.expected[0]}”)`),
    ];
  }

  function spoken(step) {
    const said = step.messages.map((m) => `${KINDS[m.kind]}: ${m.text.slice(0, LONGEST_SPOKEN)}`);
    return said.join(" ");
  }

  function sourceOf(run) {
    return run.model
      ? [span("badge", "Recorded"), ` from a real model, ${run.model}, and not edited.`]
      : [span("badge lab-scripted", "Scripted"), " replies in the real graph. Tokens are estimates."];
  }

  // The player. It returns its element, and a function that loads a run into it.

  function player(graphs, { runs, questions }) {
    const tallest = Math.max(1, ...runs.flatMap((r) => r.steps.map((step) => step.tokens ?? 0)));
    const back = element("button", { type: "button" }, "Back");
    const next = element("button", { type: "button", class: "lab-next" }, "Next");
    const slider = control({ type: "range", min: 0, "aria-label": "Step" });
    const status = element("div", { class: "lab-status", role: "status", "aria-live": "polite" });
    const list = element("ol", { class: "lab-messages", tabindex: 0, "aria-label": "Messages" });
    const bars = element("ol", { class: "lab-bars", "aria-label": "Input tokens per round" });
    const [source, total, marking] = [box("source"), box("total"), box("marks")];
    const caption = box("caption");
    let run, graph, at;

    function show(wanted) {
      at = Math.max(0, Math.min(wanted, run.steps.length - 1));
      const steps = run.steps.slice(0, at + 1);
      const position = `Step ${at + 1} of ${run.steps.length}`;
      slider.value = at;
      slider.setAttribute("aria-valuetext", position);
      // Not `disabled`, which would drop the keyboard's focus at the last step.
      back.setAttribute("aria-disabled", at === 0);
      next.setAttribute("aria-disabled", at === run.steps.length - 1);
      const place = span("place", placeOf(steps[at]));
      status.replaceChildren(`${position}: `, place, span("spoken", ` ${spoken(steps[at])}`));
      lightUp(graph, steps);
      list.replaceChildren(...messageItems(run, steps));
      const newest = list.querySelector(".lab-now");
      list.scrollTop = newest ? newest.offsetTop - 8 : list.scrollHeight;
      bars.replaceChildren(...tokenBars(run, steps, tallest));
      const latest = bars.children[steps.filter(isRound).length - 1];
      bars.scrollLeft = latest ? latest.offsetLeft + latest.offsetWidth - bars.clientWidth : 0;
      total.textContent = tokenTotal(run, steps);
      const question = questions?.find(({ id }) => id === run.question);
      marking.replaceChildren(...(question ? marks(run, steps, question) : []));
    }

    function load(chosen) {
      const wasAtEnd = run && at === run.steps.length - 1; // so that endings can be compared
      run = chosen;
      graph = graphs.find((one) => one.dataset.pattern === run.pattern);
      for (const one of graphs) one.hidden = one !== graph;
      fillSilentSteps(run, JSON.parse(graph.dataset.purposes));
      caption.textContent = run.caption ?? "";
      caption.hidden = !run.caption;
      source.replaceChildren(...sourceOf(run));
      slider.max = run.steps.length - 1;
      bars.hidden = !run.steps.some(isRound);
      show(wasAtEnd ? Infinity : 0);
    }

    const root = box(
      "player",
      caption,
      source,
      box("controls", back, next, slider, status),
      box("stage", ...graphs, list),
      box("figures", box("tokens", box("title", "Input tokens per round"), bars, total), marking),
    );
    root.tabIndex = -1; // a click anywhere in it gives it the keyboard
    back.addEventListener("click", () => show(at - 1));
    next.addEventListener("click", () => show(at + 1));
    slider.addEventListener("input", () => show(slider.valueAsNumber));

    // The arrow keys work whenever the player is in view, unless the focused element uses them.
    function keysFor(target) {
      const arrows = { ArrowLeft: at - 1, ArrowRight: at + 1 };
      if (root.contains(target)) return { ...arrows, Home: 0, End: Infinity };
      const { top, bottom } = root.getBoundingClientRect();
      const isInView = bottom > 0 && top < innerHeight;
      return isInView && !target.closest("input, pre, .md-typeset__scrollwrap") ? arrows : {};
    }

    document.addEventListener("keydown", (event) => {
      const wanted = keysFor(event.target)[event.key];
      const isShortcut = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
      if (wanted === undefined || isShortcut) return;
      event.preventDefault();
      show(wanted);
    });
    return [root, load];
  }

  // The ReAct lab's choices: a question or a planted fault, a pattern, and a cap.

  function radios(legend, options) {
    const name = `lab-${++groups}`;
    const labels = options.map(([value, text], index) => {
      const input = control({ type: "radio", name, value });
      input.checked = index === 0;
      return element("label", {}, input, element("span", {}, text));
    });
    return element("fieldset", {}, element("legend", {}, legend), ...labels);
  }

  const valueOf = (group) => group.querySelector(":checked").value;

  function outcomeTable({ runs, questions }, caps) {
    const cells = new Map();
    const heading = (scope, text) => element("th", { scope }, text);
    const rows = questions.map(({ id, about }) => {
      const own = [null, ...caps].map((cap) => {
        const run = runs.find((one) => one.question === id && one.cap === cap);
        const verdict = span(run.score ? "good" : "bad", verdictOf(run));
        cells.set(run, element("td", {}, verdict, box("muted", percent(run.recall))));
        return cells.get(run);
      });
      return element("tr", {}, heading("row", about), ...own);
    });
    const columns = ["Question", "Single call", ...caps.map((cap) => `Loop, cap\u00a0${cap}`)];
    const table = element(
      "table",
      { class: "lab-table" },
      element("caption", { class: "lab-title" }, "Outcome and evidence recall of every run"),
      element("thead", {}, element("tr", {}, ...columns.map((text) => heading("col", text)))),
      element("tbody", {}, ...rows),
    );
    const point = (chosen) =>
      cells.forEach((cell, run) => cell.classList.toggle("lab-now", run === chosen));
    return [table, point];
  }

  function choices(data, load) {
    const { runs, questions } = data;
    const caps = [...new Set(runs.map((run) => run.cap).filter(Boolean))].sort((a, b) => a - b);
    const task = radios("Question", [
      ...questions.map(({ id, about }) => [id, about]),
      ...runs.filter((run) => run.fault).map(({ fault }) => [fault, `${fault} (scripted)`]),
    ]);
    const way = radios("Pattern", [["loop", "ReAct loop"], ["single", "Single call"]]);
    const last = caps.length - 1;
    const slider = control({ type: "range", min: 0, max: last, value: last });
    const shown = span("cap");
    const limit = element("fieldset", {}, element("legend", {}, "Call cap"), slider, shown);
    slider.setAttribute("aria-label", "Call cap");
    const [table, point] = outcomeTable(data, caps);

    function choose() {
      const fault = runs.find((run) => run.fault === valueOf(task));
      if (fault) way.querySelector("[value=loop]").checked = true;
      const cap = valueOf(way) === "loop" ? caps[slider.value] : null;
      const run = fault ?? runs.find((one) => one.question === valueOf(task) && one.cap === cap);
      way.disabled = Boolean(fault);
      limit.disabled = run.cap === null;
      shown.textContent = run.cap === null ? "Not set" : counted(run.cap, "model call");
      slider.setAttribute("aria-valuetext", shown.textContent);
      point(run);
      load(run);
    }

    const form = box("choices", task, way, limit);
    form.addEventListener("input", choose);
    choose();
    return [form, table];
  }

  function start(lab) {
    const data = JSON.parse(lab.querySelector("script").textContent);
    const [root, load] = player([...lab.querySelectorAll(".lab-graph")], data);
    lab.append(root);
    if (data.questions) {
      const [form, table] = choices(data, load);
      root.before(form);
      root.after(table);
    } else {
      load(data.runs[0]);
    }
  }

  document.querySelectorAll(".lab").forEach(start);
})();
