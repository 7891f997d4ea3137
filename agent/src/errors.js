import { assign } from "./lists.js";

export class TracioError extends Error {
  constructor(code, message, status = null) {
    super(message);
    assign(this, { name: "TracioError", code, status });
  }
}

// Minifying renames the class, and error reporters show its name.
Object.defineProperty(TracioError, "name", { value: "TracioError" });
