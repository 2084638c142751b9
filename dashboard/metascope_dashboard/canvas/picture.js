// A labelled graph whose nodes can be clicked: the schema, or instances of a metagraph.

export default function (component) {
  const { data } = component;
  const root = component.parentElement.querySelector(".root");
  onWidth(root, () => {
    const frame = { width: root.clientWidth || 600, height: data.height, radius: data.nodes.length > 7 ? 11 : 16 };
    const columns = new Set(data.nodes.map((node) => Math.round(node.x * 10))).size;
    const letters = Math.max(10, Math.floor(frame.width / columns / 7.4));
    const choose = (node) => data.listens && emit(component, { name: node.name });
    const parts = drawGraph(data, data.types, frame, {
      link: (link) => ({ label: link.label && shorten(link.label, 34) }),
      node: (node) => ({
        fill: node.hollow ? undefined : node.colour,
        classes: `${node.hollow ? "hollow" : ""} ${node.isTarget ? "target" : ""} ${data.listens ? "clickable" : ""}`,
        below: [shorten(node.caption, letters), node.detail && shorten(node.detail, letters + 6)],
        tip: `${node.caption} (${node.type})`,
        tabindex: data.listens && 0,
        onclick: () => choose(node),
        onkeydown: (event) => event.key === "Enter" && choose(node),
      }),
    });
    root.replaceChildren(make("svg", { class: "picture", width: "100%", height: data.height }, parts));
  });
}
