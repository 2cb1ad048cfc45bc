-- Indices start at 0, and a face is counter-clockwise from its front.
return {
  Vertices = {
    { Position = { -2.0, -1.5, .0 }, Color = { 1.0, 0.0, 1.0, 1.0 } },
    { Position = {  2.0, -1.5, .0 }, Color = { 1.0, 1.0, 0.0, 1.0 } },
    { Position = {  2.0,  1.5, .0 }, Color = { 0.0, 1.0, 1.0, 1.0 } },
    { Position = { -2.0,  1.5, .0 }, Color = { 1.0, 1.0, 1.0, 1.0 } },
  },
  Indices = { 0,1,2, 2,3,0 },
}
