export { AccessPage } from "./AccessPage";
export { TeamPage } from "./TeamPage";
