return {
  Vertices = {
    { Position = { -6, 0,  6 }, Normal = { 0, 1, 0 }, Color = { .1, .25, .1 } },
    { Position = {  6, 0,  6 }, Normal = { 0, 1, 0 }, Color = { .1, .25, .1 } },
    { Position = {  6, 0, -6 }, Normal = { 0, 1, 0 }, Color = { .3, .25, .1 } },
    { Position = { -6, 0, -6 }, Normal = { 0, 1, 0 }, Color = { .3, .25, .1 } },
  },
  Indices = { 0,1,2, 2,3,0 },
}
