/** True in a browser that is under automation and does not hide it. */
export const readWebdriver = () => navigator.webdriver;
