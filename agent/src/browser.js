export const isWebKit = () => navigator.vendor === "Apple Computer, Inc.";
export const isAndroid = () => /Android/.test(navigator.userAgent);
