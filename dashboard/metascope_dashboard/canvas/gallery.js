// Metagraphs as cards with thumbnails, each with the actions that the page allows.

const ACTIONS = {
  toggle: (card) => [card.enabled ? "On" : "Off", card.enabled ? "Leave out of training" : "Use in training"],
  duplicate: () => ["Copy", "Duplicate"],
  delete: () => ["Delete", "Delete"],
  add: () => ["Add", "Add to your metagraphs"],
};

function thumbnail(card, types) {
  const frame = { width: 150, height: 62, radius: card.nodes.length > 5 ? 5 : 8.5, margin: 3 };
  const parts = drawGraph(card, types, frame, {
    node: (node) => (node.name === card.target ? { classes: "target", tip: node.type } : { fill: card.colour, tip: node.type }),
  });
  return make("svg", { viewBox: `0 0 ${frame.width} ${frame.height}`, class: "thumbnail" }, parts);
}

export default function (component) {
  const { data } = component;
  const root = component.parentElement.querySelector(".root");
  const shown = JSON.stringify(data);
  if (root.shown === shown) return;
  root.shown = shown;
  const cards = data.cards.map((card) => {
    const act = (action) => () => emit(component, { action, id: card.id });
    const opens = card.actions?.includes("edit");
    const buttons = (card.actions ?? []).filter((action) => action in ACTIONS).map((action) => {
      const [text, title] = ACTIONS[action](card);
      return make("button", { title, class: action, onclick: act(action), "aria-label": `${title}: ${card.name}` }, text);
    });
    return make(
      "div",
      { class: `card ${card.selected ? "selected" : ""} ${card.enabled ? "" : "off"}`, style: `border-top-color: ${card.colour}` },
      make(
        opens ? "button" : "div",
        { class: "face", title: card.text ?? card.name, onclick: opens ? act("edit") : () => {} },
        thumbnail(card, data.types),
        make("span", { class: "name" }, card.name.replace(/([–→←↔])/g, "$1\u200b")),
        card.note && make("span", { class: "note" }, card.note),
        card.warning && make("span", { class: "warning" }, `⚠ ${card.warning}`),
      ),
      buttons.length > 0 && make("div", { class: "actions" }, buttons),
    );
  });
  root.replaceChildren(make("div", { class: `gallery ${data.listens ? "" : "compact"}` }, cards));
}
