"""Whether a source has anything in it. A model that is given silence invents a meeting."""

import re

from sumgate.text.captions import speech_of

_SOUNDS = """
    audio silen sound noise music applau laugh cough sigh audible intelligible indistinct crosstalk
    chatter static speech speaking pause beep typing clicking blowing ringing chirping breathing
    음악 박수 웃음 침묵 무음 소음 잡음 소리 音楽 音乐 音樂 拍手 掌声 掌聲 無音 静音 笑
    musik musiq músic muzi müzik музык музик aplau аплодис тишина stille risas rires"""
# What speech recognisers are known to hear in silence, and sounds that are no words.
_HEARD_IN_SILENCE = r"""
    thanks?(?:\ you)?(?:\ (?:so|very)\ much)?(?:\ for\ (?:watching|listening))? | you | bye
    | subtitles\ by\ the\ amara\.org\ community | u+[hm]+ | h?m+
    | (?:시청해\ ?주셔서\ )?감사합니다 | [음어]+ | ご視聴ありがとうございました"""
_NOTE = r"[^\[\]()（）【】<>*\n\d]"
_NOTHING = re.compile(
    rf"""(?ix)
      [\[(（【<*] (?=(?P<note>{_NOTE}{{1,40}}+) [\])）】>*])
    | (?P<label> (?<![^\n\]]) \ ? [^\W\d][\w .'-]{{0,40}} : (?=[ \t]*[\[(（♪]) )
    | \d{{1,2}} (?::\d\d){{1,2}} [.,]\d{{1,3}} | (?<=[\[(]) \d{{1,2}} (?::\d\d){{1,2}} (?=[\])])
    | (?: WEBVTT | {_HEARD_IN_SILENCE} ) (?!\w)
    | [^\w\U0001f000-\U0001faff] | [_🎵🎶]"""
)
_SOUND = re.compile("|".join(_SOUNDS.split()), re.IGNORECASE)
_MOST_WORDS = 4


def has_content(source: str) -> bool:
    """False for a caption header, times, signs and notes such as `[BLANK_AUDIO]`, and no more."""
    speech = speech_of(source)
    at = 0
    while at < len(speech):
        if not (found := _NOTHING.match(speech, at)):
            return True
        at = found.end()
        # Captions put no speech in brackets. Elsewhere, "Status: [done]" says something.
        if (note := found["note"]) and (speech is not source or _is_a_sound(note)):
            at = found.end("note") + 1
    return False


def _is_a_sound(note: str) -> bool:
    return len(note.split()) <= _MOST_WORDS and _SOUND.search(note) is not None
