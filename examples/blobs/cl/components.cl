// Connected components by union-find. Each pixel names an earlier one of its component as its parent, and the
// component's first pixel, its root, names itself. Pixels are connected through their sides.

#define BACKGROUND -1

// One work-item for each row. A run of pixels starts as a component of its own.
kernel void find_runs(global int *parents, global const uchar *mask, int width) {
  int first = get_global_id(0) * width, start = BACKGROUND;
  for (int i = first; i < first + width; i++)
    parents[i] = start = !mask[i] ? BACKGROUND : start == BACKGROUND ? i : start;
}

// Other work-items are changing the parents meanwhile, so they are read atomically.
static int root_so_far(global int *parents, int pixel) {
  for (int parent; (parent = atomic_or(&parents[pixel], 0)) != pixel;)
    pixel = parent;
  return pixel;
}

// Where a run first touches one in the row above, the later of their roots gets the earlier as its parent.
kernel void join_runs(global int *parents, global const uchar *mask) {
  int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
  int here = y * width + x, above = here - width;
  if (y == 0 || !mask[here] || !mask[above] || (x > 0 && mask[here - 1] && mask[above - 1]))
    return;
  int a = here, b = above;
  while ((a = root_so_far(parents, a)) != (b = root_so_far(parents, b))) {
    int earlier = min(a, b), later = max(a, b);
    // If another work-item has given it a parent first, that parent is joined next.
    a = atomic_min(&parents[later], earlier);
    b = earlier;
  }
}

// One work-item for each row.
kernel void count_roots(global int *counts, global const int *parents, int width) {
  int first = get_global_id(0) * width, count = 0;
  for (int i = first; i < first + width; i++)
    count += parents[i] == i;
  counts[get_global_id(0)] = count;
}

// One work-item for each row. The roots are numbered from 1, in reading order.
kernel void number_roots(global int *numbers, global const int *parents, global const int *counts, int width) {
  int y = get_global_id(0), number = 0;
  for (int row = 0; row < y; row++)
    number += counts[row];
  for (int i = y * width; i < (y + 1) * width; i++)
    if (parents[i] == i)
      numbers[i] = ++number;
}

kernel void label(global int *labels, global const int *parents, global const int *numbers) {
  int root = parents[get_global_id(0)];
  while (root != BACKGROUND && parents[root] != root)
    root = parents[root];
  labels[get_global_id(0)] = root == BACKGROUND ? 0 : numbers[root];
}
