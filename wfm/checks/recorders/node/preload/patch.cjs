// Wrapping other code's functions, so that an error in a wrapper never reaches the project.
"use strict";

function guarded(action) {
  return function (...args) {
    try {
      return action.apply(this, args);
    } catch {
      return undefined;
    }
  };
}

/** Replace a method by `wrapper(call, self, args)`. Its name, length and properties stay. */
function around(owner, name, wrapper) {
  owner[name] = new Proxy(owner[name] ?? (() => {}), {
    apply: (method, self, args) => wrapper(() => Reflect.apply(method, self, args), self, args),
  });
}

/** Call `action(self, args)` before a method. It may change `args`. */
function before(owner, name, action) {
  const safe = guarded(action);
  around(owner, name, (call, self, args) => {
    safe(self, args);
    return call();
  });
}

/** Call `action(self, args, result)` when a method returns. */
function after(owner, name, action) {
  const safe = guarded(action);
  around(owner, name, (call, self, args) => {
    const result = call();
    safe(self, args, result);
    return result;
  });
}

/** Call `action(self, args, value)` when an async method resolves. It may change `value`. */
function afterAsync(owner, name, action) {
  const safe = guarded(action);
  around(owner, name, async (call, self, args) => {
    const value = await call();
    safe(self, args, value);
    return value;
  });
}

/** Call `action(object)` when an object that inherits from `prototype` first gets a property. */
function onAssignment(prototype, name, action) {
  Object.defineProperty(prototype, name, {
    configurable: true,
    set(value) {
      const attributes = { value, configurable: true, enumerable: true, writable: true };
      Object.defineProperty(this, name, attributes);
      guarded(action)(this);
    },
  });
}

module.exports = { after, afterAsync, around, before, guarded, onAssignment };
