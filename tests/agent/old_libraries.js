// What libraries of the 2000s and early polyfills do to a page, all at once and at their worst.
(() => {
  const stringify = JSON.stringify;
  const wrong = function () {
    return this;
  };
  Array.from = (items) => (items && items.length !== undefined ? [].slice.call(items) : [items]);
  for (const name of "map filter some every find findIndex reduce flat flatMap includes entries".split(" ")) {
    Array.prototype[name] = wrong;
  }
  Array.prototype.toJSON = function () {
    return stringify(this.join());
  };
  Date.prototype.toJSON = function () {
    return `"${this.toISOString()}"`;
  };
  Object.prototype.toJSON = () => "{}";
  Object.prototype.toJSONString = wrong;
  Object.assign = Object.entries = Object.values = Object.fromEntries = wrong;
  Function.prototype.bind = wrong;
  Date.now = () => new Date();
  Math.sinh = function (x) {
    return (Math.exp(x) - Math.exp(-x)) / 2;
  };
  window.JSON = { encode: wrong, decode: wrong };
  window.Promise = window.Map = window.Set = function () {};
  window.webkit = window.safari = window.chrome = true;
  window.opera = false;
})();
