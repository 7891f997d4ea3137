import { NativePromise } from "./built-ins.js";

/** The value of an expression in a new worker. A Content-Security-Policy may forbid it. */
export async function inWorker(expression) {
  const url = URL.createObjectURL(new Blob([`postMessage(${expression})`], { type: "text/javascript" }));
  let worker;
  try {
    worker = new Worker(url);
    return await new NativePromise((resolve, reject) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = (event) => reject(event.preventDefault());
    });
  } finally {
    worker?.terminate();
    URL.revokeObjectURL(url);
  }
}
