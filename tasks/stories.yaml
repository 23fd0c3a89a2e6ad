name: stories
version: 1
description: Short and long stories, scored without references.
tasks: [stories_short, stories_long]
average: macro
