/// <reference path="./agent.d.ts" />

export import start = Tracio.start;
export import TracioError = Tracio.TracioError;

export type Agent = Tracio.Agent;
export type DetailedResult = Tracio.DetailedResult;
export type ErrorCode = Tracio.ErrorCode;
export type GetOptions = Tracio.GetOptions;
export type Result = Tracio.Result;
export type StartOptions = Tracio.StartOptions;
