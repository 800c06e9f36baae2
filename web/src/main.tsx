import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { storeKeyFromUrl } from "./api/session";
import { App } from "./app/App";

void storeKeyFromUrl().then(() => {
  const root = document.getElementById("root");
  if (root) createRoot(root).render(<App />);
});
