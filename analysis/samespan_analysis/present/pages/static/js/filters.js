// The controls that choose runs.

const TYPED_FILTERS = ["user", "session", "agent", "framework", "service", "score"];
const FILTERS = ["search", "since", "until", "status", ...TYPED_FILTERS, "attribute"];
const STATUSES = ["ok", "failed", "error", "limit", "cancelled", "incomplete", "paused", "denied"];
const STATUS_CHOICES = [["", "Any status"], ...STATUSES.map((status) => [status, status])];
const PERIOD_CHOICES = [
  ["", "Any time"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];

/** Every filter, also those that are not set. */
function filtersOf(params) {
  return Object.fromEntries(FILTERS.map((name) => [name, params[name]]));
}

/** `onChange` must put the changes into `params`. Call `update` if they change by other means. */
function filterControls(data, params, onChange) {
  const element = el("div.filters", { role: "group", "aria-label": "Filters" });
  const update = () => updateChildren(element, draw());
  const change = (changes) => {
    onChange(changes);
    update();
  };
  const set = (name) => (value) => change({ [name]: value });
  const fixed = data.about.fixed ?? [];
  const isOpen = (name) => name === "score" || fixed.every((one) => one.name !== name);
  const nameField = (name) => {
    const suggest = (typed) => data.suggestions(name, { ...filtersOf(params), [name]: "" }, typed);
    return suggestingField(name[0].toUpperCase() + name.slice(1), params[name], suggest, set(name));
  };
  const draw = () => [
    el("div.controls", searchField(data, params, change), rangeFields(data, params, change)),
    el(
      "div.controls.names",
      dropdown("Status", STATUS_CHOICES, params.status, set("status")),
      TYPED_FILTERS.filter(isOpen).map(nameField),
      attributeField(data, params, change),
      clearButton(params, change),
    ),
    el("div.controls.chips", attributeChips(params, change), fixedChips(fixed)),
  ];
  return { element: update(), update };
}

function searchField(data, params, change) {
  return el("input.search", {
    type: "search",
    value: params.search,
    "aria-label": "Search",
    placeholder: data.about.content ? "Search messages, errors, names and ids" : "Search names and ids",
    oninput: afterTyping(({ value }) => change({ search: value.trim() })),
  });
}

function rangeFields(data, params, change) {
  const { since = "", until = "" } = params;
  const usual = !until && PERIOD_CHOICES.some(([key]) => key === since);
  const pick = (key) => key !== "custom" && change({ since: key, until: "" });
  const choices = [...PERIOD_CHOICES, ["custom", "Custom range"]];
  const end = (name, label, example) =>
    el("input.moment", {
      value: params[name],
      placeholder: `${label}: ${example}`,
      "aria-label": label,
      onchange: ({ target }) => change({ [name]: target.value.trim() }),
    });
  return [
    data.live && dropdown("Period", choices, usual ? since : "custom", pick),
    end("since", "From", "yesterday, 3pm, 2h"),
    end("until", "Until", "15:30"),
    el("span.muted.zone", { title: "Times are shown and read in this zone" }, READER_ZONE),
  ];
}

/** It suggests names, and after the = that name's values. Each whole pair becomes a chip. */
function attributeField(data, params, change) {
  const add = (text, input) => {
    if (!/^[^=]+=./s.test(text)) return;
    input.value = "";
    change({ attribute: [...new Set([...(params.attribute ?? []), text])] });
  };
  const suggest = (typed) => data.suggestions("attribute", filtersOf(params), typed);
  return suggestingField("Attribute", "", suggest, add, "Attribute=value");
}

function attributeChips({ attribute = [] }, change) {
  return attribute.map((pair) => {
    const onclick = () => change({ attribute: attribute.filter((other) => other !== pair) });
    return el(
      "button.chip",
      { onclick, "aria-label": `Remove ${pair}`, "data-key": pair },
      nameText("span", pair),
      "×",
    );
  });
}

function fixedChips(fixed) {
  const chip = ({ name, text, ms }) => nameText("span.chip.fixed", `--${name} ${text ?? momentText(ms)}`);
  return fixed.length > 0 && [el("span.muted", "Served with"), fixed.map(chip)];
}

function clearButton(params, change) {
  const any = FILTERS.some((name) => params[name]?.length);
  return el("button", { onclick: () => change(filtersOf({})), "aria-disabled": !any }, "Clear");
}
