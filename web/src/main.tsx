import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { storeKeyFromUrl } from "./api/session";
import { App } from "./app/App";
import { ignoreRepeatedGestures } from "./lib/gestures";

ignoreRepeatedGestures();

void storeKeyFromUrl().then(() => {
  const root = document.getElementById("root");
  if (root) createRoot(root).render(<App />);
});
