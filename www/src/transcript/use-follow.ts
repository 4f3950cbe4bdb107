import { useCallback, useLayoutEffect, useRef, useState } from 'preact/hooks';

/** A reader within this many pixels of the end is at the end. */
const NEAR_END = 8;

/** Keeps a scroller at its end as its content grows, until the reader moves away from there. */
export function useFollow() {
  const scroller = useRef<HTMLElement>(null);
  const isFollowing = useRef(true);
  const lastTop = useRef(0);
  const [isAway, setAway] = useState(false);

  const toEnd = useCallback(() => {
    isFollowing.current = true;
    setAway(false);
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
    // After a rewind the end is higher up, which is not the reader moving.
    lastTop.current = scroller.current?.scrollTop ?? 0;
  }, []);

  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box?.firstElementChild) return;
    const look = () => {
      // Growth also leaves the end out of sight, so only moving up counts as leaving it.
      if (box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END)
        isFollowing.current = true;
      else if (box.scrollTop < lastTop.current) isFollowing.current = false;
      lastTop.current = box.scrollTop;
      setAway(!isFollowing.current);
    };
    // A question that is taller than the screen is read from its top, and not from its buttons.
    const begun = new WeakSet<Element>();
    const showStartOfQuestion = () => {
      const question = box.querySelector('.question');
      if (!question || begun.has(question)) return;
      begun.add(question);
      const hidden = box.getBoundingClientRect().top - question.getBoundingClientRect().top;
      if (hidden <= 0) return;
      box.scrollBy(0, -hidden - 2 * NEAR_END);
      look();
    };
    const observer = new ResizeObserver(() => {
      look();
      if (!isFollowing.current) return;
      toEnd();
      showStartOfQuestion();
    });
    observer.observe(box);
    observer.observe(box.firstElementChild);
    box.addEventListener('scroll', look);
    // What the reader unfolds must not be scrolled out from under them.
    box.addEventListener('click', ({ target }) => {
      if (target instanceof Element && target.closest('summary')) isFollowing.current = false;
    });
    return () => observer.disconnect();
  }, [toEnd]);

  return { scroller, isAway, toEnd };
}
