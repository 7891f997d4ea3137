// The manual's form, and a component that identifies as it mounts. Node renders them, and a browser hydrates them.
import { StrictMode } from "react";
import { hydrateRoot } from "react-dom/client";
import { renderToString } from "react-dom/server";
import { useTracio } from "tracio-agent/react";

import SignUp from "./sign-up.jsx";

function Greeting({ id, publicKey }) {
  const { result, error, isLoading } = useTracio({ publicKey, endpoint: ENDPOINT, immediate: true }, { tag: id });
  return <p id={id}>{isLoading ? "loading" : (result?.match ?? error.code)}</p>;
}

const app = (
  <StrictMode>
    <Greeting id="good" publicKey={PUBLIC_KEY} />
    <Greeting id="bad" publicKey="pk_unknown" />
    <SignUp />
  </StrictMode>
);

if (typeof document === "undefined") console.log(renderToString(app));
else hydrateRoot(document.getElementById("root"), app, { onRecoverableError: reportError });
