import type { GetOptions, Result, StartOptions, TracioError } from "./index.mjs";

export interface UseTracioOptions extends StartOptions {
  /** Identify once when the component mounts. Otherwise nothing is collected or sent until `get()`. */
  immediate?: boolean;
}

export interface TracioState {
  /** Of the latest call. */
  result: Result | undefined;
  error: TracioError | undefined;
  isLoading: boolean;
  /** Makes a new event each time, and rejects if it fails. Its options go over the hook's second argument. */
  get(options?: GetOptions): Promise<Result>;
}

export function useTracio(options: UseTracioOptions, getOptions?: GetOptions): TracioState;
