const NAVIGATION_KEY = /^(Tab|Enter|Arrow)/;

/** Whether a script alone takes the form from step to step. A page's own scripts do some of that for people too. */
export function watchSteps(listen) {
  let hasPressed = false;
  let hasNavigated = false;
  let hasScriptedClick = false;
  let field;
  let fieldsTypedIn = 0;
  let characters = 0;

  function beforeinput(event) {
    const [target] = event.composedPath();
    if (event.inputType !== "insertText" || hasNavigated) return;
    if (target !== field) [field, characters] = [target, 0];
    // The boxes of a one-time code pass the focus on by themselves, after one character each.
    if (characters < 2 && (characters += event.data?.length) >= 2) fieldsTypedIn++;
  }

  const press = () => (hasPressed = hasNavigated = true);
  listen({
    beforeinput,
    pointerdown: press,
    click: () => (hasPressed = true),
    keydown: ({ key }) => (hasNavigated ||= NAVIGATION_KEY.test(key)),
  });
  listen({ click: ({ target }) => (hasScriptedClick ||= !!target.closest?.("button, input")) }, { scripted: true });

  return () => ({
    scripted_steps: fieldsTypedIn > 1 || (hasScriptedClick && !hasPressed) || (hasPressed || hasNavigated ? false : null),
  });
}
