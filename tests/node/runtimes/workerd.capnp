# A Worker without Node's APIs, which can reach only this machine.
using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    (name = "main", worker = (
      compatibilityDate = "2025-01-01",
      modules = [
        (name = "handler.mjs", esModule = embed "handler.mjs"),
        (name = "backend.mjs", esModule = embed "backend.mjs"),
      ],
    )),
    (name = "internet", network = (allow = ["local"], tlsOptions = (trustBrowserCas = true))),
  ],
  sockets = [(name = "http", http = (), service = "main")],
);
