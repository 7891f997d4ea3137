import { start } from "./agent.js";
import { TracioError } from "./errors.js";

globalThis.Tracio = { start, TracioError };
