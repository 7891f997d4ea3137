// agent.js touches no browser API until get(), so this import is safe during server rendering.
import "./agent.js";

export const { start, TracioError } = globalThis.Tracio;
