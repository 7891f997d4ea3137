"use client";

import { useCallback, useEffect, useRef, useState } from "react";

import { start } from "./index.mjs";

// One agent for each site, whichever components ask, so that their calls take turns and share one token.
const agents = new Map();

function agentFor(key) {
  if (!agents.has(key)) agents.set(key, start(JSON.parse(key)));
  return agents.get(key);
}

export function useTracio({ immediate = false, ...startOptions }, getOptions) {
  const key = JSON.stringify(startOptions);
  const [state, setState] = useState({ result: undefined, error: undefined, isLoading: immediate });
  const defaults = useRef(getOptions);
  const calls = useRef(0);
  const identifiedFor = useRef();

  useEffect(() => {
    defaults.current = getOptions;
  });

  const get = useCallback(
    async (options) => {
      const call = ++calls.current;
      const show = (next) => call === calls.current && setState(next);
      setState((last) => ({ ...last, error: undefined, isLoading: true }));
      try {
        const result = await agentFor(key).get({ ...defaults.current, ...options });
        show({ result, error: undefined, isLoading: false });
        return result;
      } catch (error) {
        show({ result: undefined, error, isLoading: false });
        throw error;
      }
    },
    [key],
  );

  useEffect(() => {
    if (JSON.parse(key).watch) agentFor(key); // it watches from when it starts
  }, [key]);

  useEffect(() => {
    // Strict mode runs an effect twice, and that would make two events.
    if (!immediate || identifiedFor.current === key) return;
    identifiedFor.current = key;
    get().catch(() => {}); // it is in `error`
  }, [immediate, key, get]);

  return { ...state, get };
}
