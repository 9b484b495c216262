// The sandbox proxy of MCP Apps: it loads a view, and passes messages between it and the page.
// The host puts this script inside sandbox.html, whose policy lets it load nothing.

const RESERVED = "ui/notifications/sandbox-";
const view = document.createElement("iframe");
view.title = "View";
view.sandbox.add("allow-scripts", "allow-forms");

addEventListener("message", ({ source, data }) => {
  const reserved = String(data?.method).startsWith(RESERVED);
  if (source === view.contentWindow) {
    if (!reserved) parent.postMessage(data, "*");
  } else if (source === parent && !reserved) {
    view.contentWindow?.postMessage(data, "*");
  } else if (source === parent && data.method === `${RESERVED}resource-ready`) {
    view.srcdoc = data.params.html;
    document.body.append(view);
  }
});
parent.postMessage({ jsonrpc: "2.0", method: `${RESERVED}proxy-ready`, params: {} }, "*");
