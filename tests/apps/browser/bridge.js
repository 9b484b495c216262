// The host's page: one sandboxed frame under the official bridge. `host.js` bundles and drives it.
/* global document, window */
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.mount = async (hostContext) => {
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-scripts";
  frame.style = `display: block; border: 0; width: 100%; height: ${hostContext.containerDimensions?.height ?? 100}px`;
  document.body.style.margin = 0;
  document.body.append(frame);

  const bridge = (window.bridge = new AppBridge(null, { name: "test", version: "1" }, { serverTools: {} }, { hostContext }));
  bridge.oncalltool = async (params) => JSON.parse(await window.callTool(params));
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.src = "/view";
  await initialized;
};
